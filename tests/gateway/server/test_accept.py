"""How a stream without an answer ends for a client that accepts only JSON."""

import pytest

from rushlight.gateway.server.http.accept import CANCELLED, accepting_both
from rushlight.gateway.server.http_scope import first_headers


@pytest.mark.parametrize(("was_cancelled", "status"), [(True, 202), (False, 500)])
async def test_a_cancelled_request_is_no_server_error(was_cancelled, status):
    sent = []

    async def keep(message):
        sent.append(message)

    scope = {"type": "http", "headers": [(b"accept", b"application/json")]}
    send = accepting_both(scope, first_headers(scope), keep)
    await send(
        {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]}
    )
    await send({"type": "http.response.body", CANCELLED: was_cancelled})
    assert [message.get("status") for message in sent] == [status, None]
