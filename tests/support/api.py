"""A real HTTP API on loopback that records what it is sent, and answers as it is told."""

import email.policy
import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    """Looked up in any case; a missing header is None."""
    body: bytes
    port: int
    """The client's, which tells its connections apart."""

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def form(self):
        return parse_qsl(self.body.decode(), keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def parts(self):
        """Of a multipart body: (name, file name, media type, bytes)."""
        head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
        return [
            (
                part.get_param("name", header="content-disposition"),
                part.get_filename(),
                part.get_content_type(),
                part.get_payload(decode=True),
            )
            for part in email.message_from_bytes(head + self.body, policy=email.policy.HTTP).iter_parts()
        ]


@dataclass
class Reply:
    body: object = b'{"ok":true}'
    """Bytes and strings go as they are, and anything else as JSON."""
    status: int = 200
    content_type: str | None = "application/json"
    headers: dict = field(default_factory=dict)

    def encoded(self):
        body = self.body if isinstance(self.body, bytes | str) else json.dumps(self.body)
        return body.encode() if isinstance(body, str) else body


HANG_UP = Reply(status=0)
"""Closes the connection once the request has been read."""


class Api:
    """`with Api() as api:`, then `api.url`, `api.answer(…)`, `api.requests` and `api.last`.

    For anything more, set `api.respond` to a function from a `Request` to a `Reply`. It runs on a thread.
    """

    def __init__(self, tls=None):
        self.requests = []
        self.respond = lambda request: Reply()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api, self._server.connections = self, set()
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def last(self):
        return self.requests[-1]

    def answer(self, body=Reply.body, status=200, content_type="application/json", headers=None):
        """Give this reply from now on."""
        self.script(Reply(body, status, content_type, headers or {}))

    def script(self, *replies):
        """Give these replies in turn, and the last of them from then on."""
        waiting = list(replies)
        self.respond = lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):  # Clients hang up and refuse certificates on purpose.
            super().handle()
        self.server.connections.discard(self.connection)

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        target = self.requestline.split()[1]
        request = Request(self.command, target, self.headers, body, self.client_address[1])
        self.server.api.requests.append(request)
        reply = self.server.api.respond(request)
        if reply is HANG_UP:
            self.close_connection = True
            return
        content = reply.encoded()
        self.send_response(reply.status)
        headers = {"Content-Type": reply.content_type, "Content-Length": len(content)} | reply.headers
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass
