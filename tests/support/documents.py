"""Small OpenAPI documents for tests."""

import json

NOUNS = ["book", "member", "loan", "shelf", "author"]


def document(paths, **rest):
    return {"openapi": "3.0.3", "info": {"title": "Library", "version": "1"}, "paths": paths, **rest}


def library(size):
    """`size` operations: readN for even N and removeN for odd N, with arguments `id` and `copies`."""
    paths = {}
    for n in range(size):
        method, verb = [("get", "read"), ("delete", "remove")][n % 2]
        noun = NOUNS[n // 2 % len(NOUNS)]
        paths[f"/records{n}/{{id}}"] = {
            method: {
                "operationId": f"{verb}{n}",
                "summary": f"{verb.title()} a {noun} record in room {n}",
                "tags": [f"{noun} desk"],
                "parameters": [
                    {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}},
                    {"name": "copies", "in": "query", "schema": {"type": "integer"}},
                ],
                "responses": {"200": {"description": "Done"}},
            }
        }
    return document(paths)


def write(path, content):
    """Text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path
