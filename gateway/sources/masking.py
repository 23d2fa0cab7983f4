"""Takes the secrets out of all that an operation says, before any of it is selected from, kept or sent."""

from dataclasses import replace
from typing import Any

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.calls import Blob, Call, Handler, Progress, Question, Result
from rushlight.gateway.system.masking import has_secrets, mask, masked, masked_steps
from rushlight.gateway.system.steps import Steps, in_turns


async def run_masked(handler: Handler, call: Call) -> Result | Question:
    """Covers results, questions, progress and errors. Text that a source cuts, it must mask first."""
    call.progress = _masked_progress(call.progress)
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


def _masked_progress(report: Progress) -> Progress:
    async def masked_report(progress: float, total: float | None = None, message: str | None = None) -> None:
        await report(progress, total, message and mask(message))

    return masked_report


def _result(result: Result) -> Steps[Result]:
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
