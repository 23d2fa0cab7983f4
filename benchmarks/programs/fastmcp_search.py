"""FastMCP's search over given tools. Run by `PEER_PYTHON`: tools and queries in, names of hits out."""

import asyncio
import json
import sys

from fastmcp import FastMCP
from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool


async def main() -> None:
    job = json.load(sys.stdin)
    server = FastMCP(tools=[Tool(**tool) for tool in job["tools"]])
    server.add_transform(
        BM25SearchTransform(search_result_serializer=lambda tools: " ".join(tool.name for tool in tools))
    )
    replies = [await server.call_tool("search_tools", {"query": query}) for query in job["queries"]]
    json.dump([reply.content[0].text.split() if reply.content else [] for reply in replies], sys.stdout)


if __name__ == "__main__":
    asyncio.run(main())
