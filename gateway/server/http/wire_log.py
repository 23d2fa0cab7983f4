"""Copies the messages of one HTTP exchange to the wire log."""

from starlette.types import Message, Receive, Send

from rushlight.gateway.server.wire_log import WireLog


def logged(wire_log: WireLog, receive: Receive, send: Send) -> tuple[Receive, Send]:
    """Wraps an ASGI pair. A body is recorded once it is whole, and an event stream line by line."""
    request, reply = bytearray(), bytearray()
    events = False

    async def receive_logged() -> Message:
        message = await receive()
        request.extend(message.get("body", b""))
        if request and not message.get("more_body"):
            wire_log.record("in", bytes(request))
            request.clear()
        return message

    async def send_logged(message: Message) -> None:
        nonlocal events
        events |= any(value.startswith(b"text/event-stream") for _, value in message.get("headers", ()))
        reply.extend(message.get("body", b""))
        if events:
            *lines, reply[:] = reply.split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and line[5:].strip():
                    wire_log.record("out", bytes(line[5:]))
        elif reply and not message.get("more_body"):
            wire_log.record("out", bytes(reply))
        await send(message)

    return receive_logged, send_logged
