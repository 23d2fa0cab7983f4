"""FastMCP's proxy in front of a stdio server: `start COMMAND…`. Run by `PEER_PYTHON`."""

import sys

from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

if __name__ == "__main__":
    proxy = create_proxy(StdioTransport(sys.argv[2], sys.argv[3:], keep_alive=True))
    proxy.run("stdio", show_banner=False, log_level="ERROR")
