"""FastMCP in front of one OpenAPI document. Run by `PEER_PYTHON`, so it imports nothing of ours."""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

import httpx2
import yaml
from fastmcp import FastMCP
from fastmcp.server.transforms.search import BM25SearchTransform, serialize_tools_for_output_markdown


def read(path: Path) -> Any:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return yaml.load(text, yaml.CSafeLoader) if ".yaml" in path.suffixes else json.loads(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["start", "stream"])
    parser.add_argument("document", type=Path)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--port", type=int)
    parser.add_argument("--tuned", action="store_true", help="Its fastest settings, not its defaults.")
    parser.add_argument("--search", action="store_true", help="Its search transform, not one tool each.")
    parser.add_argument("--code", action="store_true", help="Its code mode, not one tool each.")
    options = parser.parse_args()

    tuning = {"validate_output": False, "dereference_schemas": False} if options.tuned else {}
    client = httpx2.AsyncClient(base_url=options.base_url, trust_env=False)
    server = FastMCP.from_openapi(read(options.document), client=client, **tuning)
    if options.search:
        serializer = serialize_tools_for_output_markdown if options.tuned else None
        server.add_transform(BM25SearchTransform(search_result_serializer=serializer))
    if options.code:
        # Imported here, so that no other figure of its start or memory pays for it.
        from fastmcp.experimental.transforms.code_mode import CodeMode

        server.add_transform(CodeMode())
    if options.command == "start":
        server.run("stdio", show_banner=False, log_level="ERROR")
    else:
        web = {"host": "127.0.0.1", "port": options.port, "stateless_http": True, "json_response": True}
        server.run("http", show_banner=False, log_level="ERROR", **web)


if __name__ == "__main__":
    main()
