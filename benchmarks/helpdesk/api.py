"""The help desk's HTTP API and its OpenAPI document, both from one list of routes."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from benchmarks import documents
from benchmarks.documents import Json
from benchmarks.helpdesk.records import Desk

_USUAL_PAGE, _LARGEST_PAGE = 25, 100
_SIZE = {"type": "integer", "default": _USUAL_PAGE, "maximum": _LARGEST_PAGE}
_PAGING: dict[str, Json] = {
    "": {},
    "page": {"page": {"type": "integer", "default": 1}, "per_page": _SIZE},
    "offset": {"offset": {"type": "integer", "default": 0}, "limit": _SIZE},
    "cursor": {"cursor": {"type": "string"}, "limit": _SIZE},
    "last id": {"starting_after": {"type": "integer"}, "limit": _SIZE},
}
_CHOICES = {
    ("tickets", "status"): ["open", "pending", "solved", "closed"],
    ("tickets", "priority"): ["low", "normal", "high", "urgent"],
    ("invoices", "status"): ["paid", "overdue"],
}
_TYPES = {bool: "boolean", int: "integer", str: "string"}


@dataclass(frozen=True, slots=True)
class _Route:
    name: str
    summary: str
    method: str
    path: str
    fields: str = ""
    """The filters of a list, or the body of a write."""
    paging: str = ""

    @property
    def table(self) -> str:
        return self.path.removesuffix("/{id}").rpartition("/")[2]

    @property
    def is_list(self) -> bool:
        return self.method == "get" and not self.path.endswith("}")


_ROUTES = (
    _Route("listTickets", "List tickets", "get", "/tickets", "status priority assignee_id", "page"),
    _Route("getTicket", "Get a ticket", "get", "/tickets/{id}"),
    _Route("createTicket", "Create a ticket", "post", "/tickets", "subject organization_id priority"),
    _Route("updateTicket", "Update a ticket", "patch", "/tickets/{id}", "status priority assignee_id tags"),
    _Route("listComments", "List a ticket's comments", "get", "/tickets/{ticket_id}/comments", "", "offset"),
    _Route("addComment", "Add a comment to a ticket", "post", "/tickets/{ticket_id}/comments", "body public"),
    _Route("listAgents", "List agents", "get", "/agents"),
    _Route("listOrganizations", "List organizations", "get", "/organizations", "name plan", "cursor"),
    _Route("getArticle", "Get an article", "get", "/articles/{id}"),
    _Route("updateArticle", "Update an article", "patch", "/articles/{id}", "title body draft"),
    _Route("listInvoices", "List invoices", "get", "/invoices", "status organization_id", "last id"),
    _Route("listRatings", "List satisfaction ratings", "get", "/ratings", "agent_id", "cursor"),
)


def document(others: int) -> Json:
    """The help desk's operations, among that many generated ones that no task calls."""
    whole, desk = documents.generate(others), Desk()
    for route in _ROUTES:
        model = route.table.title().removesuffix("s")
        schema = whole["components"]["schemas"][model] = _schema_of(desk.tables[route.table][0])
        fields = {name: schema["properties"][name] for name in route.fields.split()}
        for name in fields:
            if choices := _CHOICES.get((route.table, name)):
                fields[name] = fields[name] | {"enum": choices}
        operation = _operation(route, fields, {"$ref": f"#/components/schemas/{model}"})
        whole["paths"].setdefault(route.path, {})[route.method] = operation
    return whole


def _operation(route: _Route, fields: Json, returned: Json) -> Json:
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "integer"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    operation: Json = {"operationId": route.name, "summary": route.summary, "tags": [route.table]}
    if route.is_list:
        query = fields | _PAGING[route.paging]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()]
        items = {"type": "array", "items": returned}
        returned = _schema_of(_page(route, [], {}))
        returned["properties"] |= {"data": items}
        if route.paging == "cursor":
            returned["properties"]["next_cursor"] = {"type": "string", "nullable": True}
    elif fields:
        body = {"type": "object", "properties": fields}
        required = {"required": list(fields)[:1]} if route.method == "post" else {}
        operation["requestBody"] = {"required": True, **documents.content(body | required)}
    responses = {"200": {"description": "Done.", **documents.content(returned)}}
    return operation | {"parameters": parameters, "responses": responses}


def _schema_of(value: Any) -> Json:
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _schema_of(inner) for key, inner in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": _schema_of(value[0]) if value else {}}
    return {} if value is None else {"type": _TYPES[type(value)]}


def _page(route: _Route, rows: list[Json], query: dict[str, str]) -> Json:
    if not route.paging:
        return {"data": rows}
    position, size_name = _PAGING[route.paging]
    size = min(int(query.get(size_name, _USUAL_PAGE)), _LARGEST_PAGE)
    if route.paging in ("page", "offset"):
        start = (
            (int(query.get(position, 1)) - 1) * size if position == "page" else int(query.get(position, 0))
        )
        return {"data": rows[start : start + size], "total": len(rows)}
    after = int(query.get(position, "0").removeprefix("after-"))
    rows = [row for row in rows if row["id"] > after]
    more = len(rows) > size
    if route.paging == "cursor":
        return {"data": rows[:size], "next_cursor": f"after-{rows[size - 1]['id']}" if more else None}
    return {"data": rows[:size], "has_more": more}


def _answer(desk: Desk, route: _Route, ids: dict[str, int], query: dict[str, str], body: Json) -> Json:
    if route.is_list:
        filters = {name: query[name] for name in route.fields.split() if name in query}
        return _page(route, desk.where(route.table, **ids, **filters), query)
    if route.method == "post":
        return desk.add(route.table, **ids, **body)
    return desk.change(route.table, ids["id"], **body) if body else desk.one(route.table, **ids)


@contextmanager
def serving(desk: Desk) -> Iterator[str]:
    """Its URL. It runs in this process, so that its records can be checked; nothing is timed against it."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            path, _, query = self.path.partition("?")
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            for route in _ROUTES:
                found = re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>\\d+)", route.path), path)
                if found and route.method == self.command.lower():
                    ids = {name: int(value) for name, value in found.groupdict().items()}
                    reply = json.dumps(_answer(desk, route, ids, dict(parse_qsl(query)), body)).encode()
                    self.send_response(200)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(reply)))
                    self.end_headers()
                    self.wfile.write(reply)
                    return
            self.send_error(404)

        do_GET = do_POST = do_PATCH = answer

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
