"""The policy behind `--read-only`."""

from rushlight.catalogue.catalogue import Catalogue, Mask
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.policies.caller import Caller
from rushlight.policies.hook import Arguments, Decision

_READS = Selector(read_only=True)
_NOT_A_READ = Decision(False, reason="read-only")


class ReadOnly:
    """A hook that hides every operation that is not known to be a read."""

    def __call__(self, caller: Caller, operation: Operation, arguments: Arguments | None) -> bool | Decision:
        return operation.read_only or _NOT_A_READ

    def visible(self, caller: Caller, catalogue: Catalogue) -> Mask:
        return catalogue.select(_READS)
