"""What a command's process gets, what comes back, and what is left afterwards."""

import argparse
import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click
import pytest

from rushlight.gateway import Gateway
from support.documents import write
from support.gateways import alive, eventually

LINGER = """
import pathlib, subprocess, sys
child = subprocess.Popen(["sleep", "60"])
pathlib.Path("pid").write_text(str(child.pid))
if sys.argv[1:]:
    child.wait()
"""
WAIT = {"flags": {"wait": True}}


def parser():
    parser = argparse.ArgumentParser()
    parser.add_argument("--wait", action="store_true")
    return parser


def python(script):
    return [sys.executable, "-S", "-c", script]


async def grandchild(folder):
    file = folder / "pid"
    return await asyncio.to_thread(eventually, lambda: file.exists() and file.read_text(), 20)


async def test_a_prompt_fails_in_the_commands_own_words(front):
    reply = await (await front(parser, python("input('Sure? ')"))).call("app_run")

    assert reply.failed and reply.code is None
    assert (reply.json["exitCode"], reply.json["stdout"]) == (1, "Sure? ")
    assert "EOFError" in reply.json["stderr"]


async def test_a_flood_keeps_its_start_and_does_not_crowd_out_the_error(front):
    script = r"import os; print('x' * 4999, flush=True); os.write(2, b'bad \xc3\xa9')"

    reply = await (await front(parser, python(script), max_output_bytes=1000)).call("app_run")

    assert reply.json == {
        "exitCode": 0,
        "droppedBytes": {"stdout": 4006},
        "stderr": "bad é",
        "stdout": "x" * 994,
    }


async def test_the_environment_lacks_the_gateways_secrets(started, tmp_path, monkeypatch):
    variables = {"T_KEY": "k" * 40, "T_COPY": "k" * 40, "T_PIN": "1234", "T_LENT": "lent-on-purpose"}
    for name, value in (variables | {"T_PLAIN": "kept"}).items():
        monkeypatch.setenv(name, value)
    script = "import json, os; print(json.dumps({k: v for k, v in os.environ.items() if k[:2] == 'T_'}))"
    config = f"""
        cursors.keys = ["${{T_KEY}}"]
        [sources.other]
        cli = "{__name__}:parser"
        command = ["true"]
        env.PIN = "${{T_PIN}}"
        [sources.app]
        cli = "{__name__}:parser"
        command = {json.dumps(python(script))}
        env.T_TOKEN = "${{T_LENT}}"
    """
    gateway = await started(config=write(tmp_path / "rushlight.toml", config))

    reply = await gateway.client().call("app_run")

    assert json.loads(reply.json["stdout"]) == {"T_PLAIN": "kept", "T_TOKEN": "[secret]"}


@pytest.mark.slow
async def test_a_second_call_is_busy_until_the_first_is_cancelled(front, tmp_path):
    client = await front(parser, python(LINGER), cwd=tmp_path)
    first = asyncio.create_task(client.call("app_run", WAIT))
    pid = await grandchild(tmp_path)

    second = await client.call("app_run")
    assert second.code == "busy" and second.json["error"]["retryable"]
    assert not (await client.details("app_run")).failed

    first.cancel()
    with pytest.raises(asyncio.CancelledError):
        await first
    assert not alive(pid)

    # This one exits, and leaves a child that holds its pipes.
    assert (await client.call("app_run")).json["exitCode"] == 0
    assert not alive(await grandchild(tmp_path))


async def test_a_command_is_stopped_at_its_deadline(front):
    client = await front(parser, ["sleep", "60"], timeout_seconds=0.1)

    assert [(await client.call("app_run")).code for _ in range(2)] == ["timeout", "timeout"]


@pytest.mark.slow
async def test_shutdown_ends_a_running_command(tmp_path):
    async with Gateway({"app": {"cli": parser, "command": python(LINGER), "cwd": tmp_path}}) as gateway:
        call = asyncio.create_task(gateway.client().call("app_run", WAIT))
        pid = await grandchild(tmp_path)

    assert not alive(pid)
    assert (await call).failed


def test_source_defaults_replace_the_defaults():
    sources = {"app": {"cli": parser, "command": ["true"]}}

    plain = Gateway(sources).settings.sources["app"]
    changed = Gateway(sources, source_defaults={"max_concurrent": 4}).settings.sources["app"]

    assert (plain.max_concurrent, plain.timeout_seconds, changed.max_concurrent) == (1, 300, 4)


def forced_by_a_variable():
    return click.Command("app", params=[click.Option(["--force"], is_flag=True, envvar="T_FORCE")])


def forced_by_a_default_map():
    settings = {"default_map": {"force": True}}
    return click.Command("app", settings, params=[click.Option(["--force"], is_flag=True)])


def forced_by_a_default():
    parser = argparse.ArgumentParser()
    parser.add_argument("--force", action="store_true", default=True)
    return parser


@pytest.mark.parametrize(
    ("tree", "value", "code"),
    [
        (forced_by_a_variable, "0", None),
        (forced_by_a_variable, "1", "invalid_arguments"),
        (forced_by_a_default_map, "", "invalid_arguments"),
        (forced_by_a_default, "", "invalid_arguments"),
    ],
)
async def test_false_is_refused_for_a_switch_that_would_stay_on(front, tree, value, code):
    client = await front(tree, python(""), env={"T_FORCE": value})

    assert (await client.call("app_run", {"flags": {"force": False}})).code == code
    assert not (await client.call("app_run", {"flags": {"force": True}})).failed


async def test_output_that_is_not_text_comes_as_a_file(front):
    reply = await (await front(parser, python(r"import os; os.write(1, b'M\xfcller')"))).call("app_run")

    text, link = reply.result["content"]
    assert json.loads(text["text"]) == {"exitCode": 0, "stderr": ""}
    assert Path(url2pathname(urlsplit(link["uri"]).path)).read_bytes() == b"M\xfcller"
