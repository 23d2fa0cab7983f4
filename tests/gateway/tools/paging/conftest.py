import pytest

from support.documents import document, write


@pytest.fixture
def depot(started, api, tmp_path):
    """`client = await depot({"page": "integer"}, …)`: the operation `depot_list`, in front of `api`."""

    async def start(parameters, *, body=None, override=None, source=None, extra=None, **settings):
        listed = [
            {"name": name, "in": "query"} | (kind if "schema" in kind else {"schema": _schema(kind)})
            for name, kind in parameters.items()
        ]
        operation = {"operationId": "list", "parameters": listed, "responses": {"200": {"description": "OK"}}}
        if body:
            schema = {"type": "object", "properties": {name: _schema(kind) for name, kind in body.items()}}
            operation["requestBody"] = {"content": {"application/json": {"schema": schema}}}
        paths = {"/crates": {"post" if body else "get": operation}}
        table = {"openapi": str(write(tmp_path / "depot.json", document(paths, **extra or {})))}
        table |= {"base_url": api.url, "overrides": {"list": override} if override else {}} | (source or {})
        start.gateway = await started({"depot": table}, **settings)
        return start.gateway.client()

    return start


def _schema(kind):
    return {"type": kind} if isinstance(kind, str) else kind
