"""An API that answers at once, with a record that names the path. Prints its URL.

`?q=all` gets a long list, and `/keys` the key set that is this program's argument. It uses no
framework, since under load it shares a core with the callers.
"""

import asyncio
import json
import sys
from typing import Any

import httptools
import uvloop

_RECORD = b'{"id":"%s","created_at":"2025-01-01T00:00:00Z"}'
_LONG_LIST = json.dumps({"data": [{"id": f"record-{n}", "notes": "Paid in full."} for n in range(20_000)]})
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


class Answering(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self._transport, self._parser, self._url = transport, httptools.HttpRequestParser(self), b""

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, part: bytes) -> None:
        self._url += part

    def on_message_complete(self) -> None:
        url, self._url = self._url, b""
        if url == b"/keys":
            body = sys.argv[1].encode()
        else:
            body = _LONG_LIST.encode() if url.endswith(b"?q=all") else _RECORD % url
        self._transport.write(_HEAD % len(body) + body)


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Answering, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main())
