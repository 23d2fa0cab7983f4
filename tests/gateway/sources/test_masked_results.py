"""All that an operation says is masked, and the bytes of its files are not."""

import msgspec

from rushlight.gateway import Registry
from rushlight.gateway.calls import Blob, Question, Result, text_block
from rushlight.gateway.runtime.health import report as health
from rushlight.gateway.sources.masking import run_masked
from rushlight.gateway.sources.mcp.tools import without_secrets
from rushlight.gateway.system.masking import Hold
from support.clients import call_with

KEY = "Rt55mQx8Lw21"


def result(said):
    blocks = [
        text_block(said),
        Blob(KEY.encode(), name=said),
        {"type": "image", "data": KEY, "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": f"a:{said}", "blob": KEY}},
    ]
    return Result(blocks, structured=msgspec.Raw(f'["{said}"]'.encode()), note={"headers": {"link": said}})


async def test_results_questions_and_progress_are_masked():
    _held, reports = Hold(KEY), []

    async def report(progress, total=None, message=None):
        reports.append(message)

    async def answering(call):
        await call.progress(1, None, KEY)
        return result(KEY)

    async def asking(call):
        return Question({"a": {"message": KEY}}, KEY)

    assert await run_masked(answering, call_with({}, progress=report)) == result("[secret]")
    assert await run_masked(asking, call_with({})) == Question({"a": {"message": "[secret]"}}, KEY)
    assert reports == ["[secret]"]


def test_a_tool_keeps_the_names_by_which_it_is_called():
    _held = Hold(KEY)

    def tool(said):
        schema = {"properties": {KEY: {"enum": [KEY], "description": said}}}
        return {"name": f"{KEY}_query", "description": said, "_meta": {"url": said}, "inputSchema": schema}

    assert without_secrets([tool(KEY)]) == [tool("[secret]")]


async def test_the_call_path_masks_any_source_and_check_names_what_it_cannot(started):
    registry = Registry()

    @registry.operation
    def tell() -> str:
        """Tell."""
        return f"it is {KEY * 3}"

    other = {"mcp": ["true", "--password", "sunshine"]}
    gateway = await started({"own": registry, "other": other}, cursors={"keys": [KEY * 3]})

    assert (await gateway.client().call("own_tell")).texts == ["it is [secret]"]
    (warning,) = (await health(gateway.runtime))["warnings"]
    assert warning.startswith("sources.other.mcp.2 holds a credential that is too plain")
