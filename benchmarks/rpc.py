"""Raw, blocking JSON-RPC clients. The SDK's client costs more than a reply does, and hides the bytes."""

import http.client
import itertools
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import msgspec

MODERN, LEGACY = "2026-07-28", "2025-11-25"
ERAS = (MODERN, LEGACY)
_META = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}


class Failure(Exception):
    """A server did not do what was asked. An error is quick to send, so it must never count as a result."""


class _Message(msgspec.Struct):
    method: str | None = None
    result: msgspec.Raw = msgspec.Raw()
    error: Any = None


class _ToolsPage(msgspec.Struct, rename="camel"):
    tools: msgspec.Raw
    next_cursor: str | None = None


class Tools(ABC):
    """Whatever answers tool calls."""

    @abstractmethod
    def timed(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, Mapping[str, Any]]:
        """The seconds that one call takes, and its result."""

    def time_tool(self, name: str, arguments: Mapping[str, Any], expected: str) -> float:
        """Seconds for one call, whose text must hold `expected`."""
        seconds, result = self.timed(name, arguments)
        require(result, expected)
        return seconds

    def texts(self, name: str, arguments: Mapping[str, Any]) -> list[str]:
        _, result = self.timed(name, arguments)
        if result.get("isError"):
            raise Failure(f"{name}: {str(result)[:500]}")
        return [block["text"] for block in result["content"]]


class Client(Tools):
    def __init__(self, era: str, pid: int) -> None:
        self._era, self.pid = era, pid
        self._ids = itertools.count(1)
        if era == LEGACY:
            about = {"name": "benchmark", "version": "1"}
            self.request("initialize", protocolVersion=LEGACY, capabilities={}, clientInfo=about)
            self._send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def request(self, method: str, **params: Any) -> msgspec.Raw:
        """The result, in the server's own bytes."""
        self._send(self._message(method, params))
        while (answer := msgspec.json.decode(self._receive(), type=_Message)).method:
            pass
        if answer.error:
            raise Failure(f"{method}: {answer.error}")
        return answer.result

    def _message(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        meta = {"_meta": _META} if self._era == MODERN else {}
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params | meta}

    def cpu_seconds(self) -> float:
        """What the server has used so far, on all its threads. Linux only."""
        fields = self._stat()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def ending_signal(self) -> int:
        """The signal that ended the server, or 0. Linux only."""
        return os.WTERMSIG(int(self._stat()[49]))

    def _stat(self) -> list[str]:
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()

    def peak_megabytes(self) -> float:
        """The server's largest resident size so far. Linux only."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def opening_bytes(self) -> int:
        """What a model reads before its first request: the instructions and the list of tools."""
        instructions = msgspec.json.decode(self.request("server/discover")).get("instructions") or ""
        return len(instructions.encode()) + sum(map(len, self.listing()))

    def listing(self) -> list[bytes]:
        """The `tools` array of each page of `tools/list`, in the server's own bytes."""
        arrays: list[bytes] = []
        params: dict[str, str] = {}
        while True:
            page = msgspec.json.decode(self.request("tools/list", **params), type=_ToolsPage)
            arrays.append(bytes(page.tools))
            if not page.next_cursor:
                return arrays
            params = {"cursor": page.next_cursor}

    def timed(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, Mapping[str, Any]]:
        began = time.perf_counter()
        raw = self.request("tools/call", name=name, arguments=arguments)
        return time.perf_counter() - began, msgspec.json.decode(raw)

    @abstractmethod
    def _send(self, message: dict[str, Any]) -> None: ...

    @abstractmethod
    def _receive(self) -> bytes: ...


def require(result: Mapping[str, Any], expected: str) -> None:
    if result.get("isError") or not any(expected in block.get("text", "") for block in result["content"]):
        raise Failure(f"Expected a result with {expected!r}, and got {str(result)[:500]}")


class StdioClient(Client):
    def __init__(self, requests: IO[bytes], replies: IO[bytes], era: str, pid: int) -> None:
        self._requests, self._replies = requests, replies
        super().__init__(era, pid)

    def _send(self, message: dict[str, Any]) -> None:
        self._requests.write(msgspec.json.encode(message) + b"\n")
        self._requests.flush()

    def _receive(self) -> bytes:
        if line := self._replies.readline():
            return line
        raise Failure("The server ended without an answer.")


class HttpClient(Client):
    """Stateless Streamable HTTP, on one connection that is kept open."""

    def __init__(self, connection: http.client.HTTPConnection, era: str, pid: int, token: str = "") -> None:
        self._connection, self._token, self.port = connection, token, connection.port
        self._last_used = 0.0
        self._reply = b""
        super().__init__(era, pid)

    def wire(self, tool: str, arguments: Mapping[str, Any]) -> bytes:
        """The bytes of a whole HTTP request, for sending on another connection."""
        message = self._message("tools/call", {"name": tool, "arguments": arguments})
        body = msgspec.json.encode(message)
        headers = self._headers(message) | {"Host": f"127.0.0.1:{self.port}", "Content-Length": len(body)}
        lines = ["POST /mcp HTTP/1.1", *(f"{key}: {value}" for key, value in headers.items()), "", ""]
        return "\r\n".join(lines).encode() + body

    def _headers(self, message: dict[str, Any]) -> dict[str, str]:
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "Mcp-Protocol-Version": self._era,
            "Mcp-Method": message["method"],
        }
        if name := message.get("params", {}).get("name"):
            headers["Mcp-Name"] = name
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        return headers

    def _send(self, message: dict[str, Any]) -> None:
        if time.monotonic() - self._last_used > 4:  # uvicorn drops a connection that idles for 5 s.
            self._connection.close()
        self._connection.request("POST", "/mcp", msgspec.json.encode(message), self._headers(message))
        response = self._connection.getresponse()
        self._reply = response.read()
        self._last_used = time.monotonic()
        if response.status >= 300:
            raise Failure(f"HTTP {response.status}: {self._reply[:500]!r}")
        if response.headers.get_content_type() == "text/event-stream":
            *_, self._reply = (line[5:] for line in self._reply.splitlines() if line.startswith(b"data:"))

    def _receive(self) -> bytes:
        return self._reply
