"""Tool calls as single HTTP requests, so that a test chooses where each one goes."""

import json

from support.http import post


def result_of(response):
    assert response.status_code == 200, response.text
    events = [line[5:] for line in response.text.splitlines() if line.startswith("data:")]
    return json.loads(events[-1] if events else response.text)["result"]


def tool(url, name, arguments, **params):
    params |= {"name": name, "arguments": arguments}
    return result_of(post(url, "tools/call", params, capabilities={"elicitation": {"form": {}}}))


def call(url, name, arguments=None, **params):
    return tool(url, "call_tool", {"name": name, "arguments": arguments or {}}, **params)


def text(result, block=0):
    return result["content"][block]["text"]


def value(result, block=0):
    return json.loads(text(result, block))


def note(result):
    return value(result, -1)["gateway"]
