"""Who may do what.

It imports the catalogue, but nothing of the gateway and no MCP, HTTP, gRPC or CLI library.
"""

from rushlight.policies.caller import Caller
from rushlight.policies.hook import Decision, Hook

__all__ = ["Caller", "Decision", "Hook"]
