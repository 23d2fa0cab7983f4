"""The official conformance suite, against Direct mode."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.gateways import streaming
from support.programs import program, search_path

HERE = Path(__file__).parent
EXPECTED = tomllib.loads((HERE / "expected_failures.toml").read_text())


def checks_in(folder):
    """The exit code ignores the scenarios that the suite does not score, so its reports are read."""
    for report in folder.glob("*/checks.json"):
        scenario = re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", report.parent.name)[1]
        if not scenario.startswith("tasks-"):  # An extension, which the gateway does not advertise.
            yield from ((scenario, check) for check in json.loads(report.read_text()))


@pytest.mark.external
@pytest.mark.slow
@pytest.mark.parametrize("revision", EXPECTED)
def test_only_what_rushlight_does_not_offer_fails(revision, tmp_path):
    suite = [program("conformance"), "server", "--requirements", revision, "-o", tmp_path]
    with streaming("--config", HERE / "rushlight.toml", "--mode", "direct") as gateway:
        run = subprocess.run(
            [*suite, "--url", gateway.url],
            env=os.environ | {"PATH": search_path()},
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )

    expected = {entry for entries in EXPECTED[revision].values() for entry in entries}
    checks = list(checks_in(tmp_path))
    failed = {
        scenario if scenario in expected else f"{scenario}:{check['id']}": check.get("errorMessage")
        for scenario, check in checks
        if check["status"] in ("FAILURE", "WARNING")
    }
    passed = {scenario for scenario, check in checks if check["status"] == "SUCCESS"}
    assert {"tools-list", "tools-call-with-progress", "json-schema-2020-12"} <= passed, run.stderr
    assert {entry: why for entry, why in failed.items() if entry not in expected} == {}
    assert failed.keys() == expected
