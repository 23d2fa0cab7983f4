"""What an operation is, and finding one. Nothing here knows a protocol."""

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Annotations, Operation

__all__ = ["Annotations", "Operation", "ToolError"]
