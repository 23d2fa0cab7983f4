"""What an operation is, and finding one.

It imports neither `gateway` nor `policies`, and no MCP, HTTP, gRPC or CLI library.
"""

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Annotations, Operation

__all__ = ["Annotations", "Operation", "ToolError"]
