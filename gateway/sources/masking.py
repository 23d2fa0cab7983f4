"""Takes the secrets out of all that an operation says, before any of it is selected from, kept or sent."""

from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.calls import Blob, Call, Handler, Progress, Question, Result, ignore_progress
from rushlight.gateway.system.masking import has_secrets, mask, mask_steps, masked, masked_steps, masking_for
from rushlight.gateway.system.steps import Steps, decode_steps, in_turns

_PROSE = frozenset({"description", "summary", "title", "default", "example", "examples"})


async def run_masked(handler: Handler, call: Call) -> Result | Question:
    """Covers results, questions, progress and errors. Text that a source cuts, it must mask first."""
    if call.progress is not ignore_progress:
        call.progress = partial(_report_masked, call.progress)
    with masking_for(call.caller.identity):
        try:
            outcome = await handler(call)
        except ToolError as error:
            error.message, error.extra = mask(error.message), masked(error.extra)
            raise
        if not has_secrets():
            return outcome
        if isinstance(outcome, Question):
            return replace(outcome, asks=await in_turns(masked_steps(dict(outcome.asks))))
        return await in_turns(_result(outcome))


def masked_prose(value: Any) -> Any:
    """A description of operations, with what is only read masked. Names and routes must stay to be called."""
    if isinstance(value, dict):
        return {key: masked(item) if key in _PROSE else masked_prose(item) for key, item in value.items()}
    return list(map(masked_prose, value)) if isinstance(value, list) else value


async def _report_masked(
    report: Progress, progress: float, total: float | None = None, message: str | None = None
) -> None:
    await report(progress, total, message and mask(message))


def _result(result: Result) -> Steps[Result]:
    if isinstance(result.structured, msgspec.Raw):  # Too large to have been parsed.
        text = yield from decode_steps(memoryview(result.structured), "utf-8")
        if (safe_text := (yield from mask_steps(text))) is not text:
            yield
            result = replace(result, structured=msgspec.Raw(safe_text.encode()))
    said = [[_said(block) for block in result.content], result.structured, result.note]
    if (safe := (yield from masked_steps(said))) is said:
        return result
    content = [_with(block, words) for block, words in zip(result.content, safe[0], strict=True)]
    return replace(result, content=content, structured=safe[1], note=safe[2])


def _said(block: Any) -> Any:
    """A block without a file's bytes, which are never rewritten."""
    match block:
        case Blob():
            return block.name
        case {"type": "image" | "audio"}:
            return block | {"data": None}
        case {"resource": {"blob": _}}:
            return block | {"resource": block["resource"] | {"blob": None}}
    return block


def _with(block: Any, said: Any) -> Any:
    match block:
        case Blob():
            return replace(block, name=said)
        case {"type": "image" | "audio"}:
            return said | {"data": block.get("data")}
        case {"resource": {"blob": data}}:
            return said | {"resource": said["resource"] | {"blob": data}}
    return said
