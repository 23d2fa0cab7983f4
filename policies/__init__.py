"""Who may do what."""

from rushlight.policies.caller import Caller
from rushlight.policies.hook import Decision, Hook

__all__ = ["Caller", "Decision", "Hook"]
