"""The tools that the conformance suite calls by name, as ordinary Python sources."""

import asyncio
import base64
import io
import wave

from rushlight.gateway import Blob, Context, Question, Registry, Result, ToolError

registry, schemas = Registry(), Registry()

TEXT = {"type": "string"}
PIXEL = Blob(
    base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
    ),
    "image/png",
)
RESOURCE = {
    "type": "resource",
    "resource": {"uri": "test://note", "mimeType": "text/plain", "text": "A note."},
}


def form(key, fields, message="Fill this in.", state=None):
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return Question({key: {"message": message, "requestedSchema": schema}}, state)


def asking(name, key, fields):
    def ask(context: Context):
        return f"Answered: {context.answers[key]}" if key in context.answers else form(key, fields)

    registry.operation(ask, name=name, description="Ask one question.")


def returning(name, value):
    registry.operation(lambda: value, name=name, description="Return fixed content.")


def silence():
    data = io.BytesIO()
    with wave.open(data, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 8)
    return {"type": "audio", "mimeType": "audio/wav", "data": base64.b64encode(data.getvalue()).decode()}


returning("simple_text", "Some text.")
returning("logging_tool", "Nothing was logged.")
returning("image_content", PIXEL)
returning("audio_content", Result([silence()]))
returning("embedded_resource", Result([RESOURCE]))
returning("multiple_content_types", Result([{"type": "text", "text": "Three kinds."}, PIXEL, RESOURCE]))

asking("streaming_elicitation", "name", {"name": TEXT})
asking("input_required_result_elicitation", "user_name", {"name": TEXT})
asking("input_required_result_tampered_state", "confirm", {"ok": {"type": "boolean"}})
asking(
    "elicitation_sep1034_defaults",
    "person",
    {
        "name": TEXT | {"default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": TEXT | {"enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    },
)
OPTIONS = TEXT | {"enum": ["option1", "option2", "option3"]}
TITLED = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
asking(
    "elicitation_sep1330_enums",
    "choices",
    {
        "untitledSingle": OPTIONS,
        "titledSingle": TEXT | {"oneOf": TITLED},
        "legacyEnum": TEXT | {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": OPTIONS},
        "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
    },
)


@registry.operation
def error_handling():
    """Fail."""
    raise ToolError("upstream_error", "This tool always fails.")


@registry.operation
async def tool_with_progress(context: Context):
    """Report progress three times."""
    for done in (0, 50, 100):
        await context.progress(done, 100)
        await asyncio.sleep(0.05)  # The suite's client drops a report that arrives with the result.
    return "Done."


@registry.operation
def elicitation(message: str, context: Context):
    """Ask the given question."""
    return dict(context.answers) or form("user", {"username": TEXT, "email": TEXT}, message)


@registry.operation
def input_required_result_request_state(context: Context):
    """Ask a question that carries state."""
    if context.state == "asked" and "confirm" in context.answers:
        return "state-ok"
    return form("confirm", {"ok": {"type": "boolean"}}, state="asked")


@registry.operation
def input_required_result_multi_round(context: Context):
    """Ask two questions in turn."""
    if context.state == "second" and "step2" in context.answers:
        return "Both were answered."
    if context.state == "first" and "step1" in context.answers:
        return form("step2", {"color": TEXT}, state="second")
    return form("step1", {"name": TEXT}, state="first")


@registry.operation
def trigger_tool_change():
    """Add a tool."""
    returning(f"added_{len(registry.registered())}", "New.")
    return "Added."


@registry.operation
def reconnection():
    """Answer on the stream that asked."""
    return "Done."


registry.add(
    "routed",
    {"type": "object", "properties": {"region": TEXT | {"x-mcp-header": "Region"}}, "required": ["region"]},
    lambda arguments: arguments["region"],
    description="Take an argument that is mirrored in a header.",
)

schemas.add(
    "schema_2020_12_tool",
    {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {"street": TEXT, "city": TEXT},
            }
        },
        "properties": {
            "name": TEXT,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": TEXT | {"enum": ["phone", "email"]},
            "phone": TEXT,
            "email": TEXT,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
    lambda arguments: arguments,
    description="Take a contact.",
)
