"""Converters for readers that need no schema to stand alone, and so can skip most of the work."""

from collections.abc import Callable
from typing import Any, Literal

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.sources.openapi.document.families import Lookup
from rushlight.gateway.sources.openapi.document.schemas import Converter, Use


class PoolingConverter(Converter):
    """Gathers every definition in one pool, so that no operation walks what an earlier one has."""

    def __init__(
        self, lookup: Lookup, left_out: Literal["readOnly", "writeOnly"], ref_siblings: bool, pool: JsonObject
    ) -> None:
        super().__init__(lookup, left_out, ref_siblings)
        self._pool = pool

    def definitions(self, uses: list[Use], max_hops: int | None = None) -> JsonObject:
        pending = list(uses)
        for use in pending:
            if (key := self._key(use)) not in self._pool:
                self._pool[key], further = self._definition(use)
                pending += further
        return self._pool


class SkimmingConverter(Converter):
    """Converts a definition only when it is looked up. One body of Microsoft Graph can lead to a thousand."""

    def __init__(
        self, lookup: Lookup, left_out: Literal["readOnly", "writeOnly"], ref_siblings: bool
    ) -> None:
        super().__init__(lookup, left_out, ref_siblings)
        self._known: dict[str, Use] = {}

    def definitions(self, uses: list[Use], max_hops: int | None = None) -> JsonObject:
        self._known |= {self._key(use): use for use in uses}
        return self.no_definitions()

    def no_definitions(self) -> JsonObject:
        return _OnDemand(self._named)

    def _named(self, key: str) -> Any:
        if key not in self._known:
            return None
        definition, further = self._definition(self._known[key])
        self.definitions(further)
        return definition


class _OnDemand(dict[str, Any]):
    """`get` also finds what has not been put in it. Nothing else does."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def get(self, key: str, default: Any = None, /) -> Any:
        if key not in self and (found := self._find(key)) is not None:
            self[key] = found
        return super().get(key, default)

    def copy(self) -> "_OnDemand":
        other = _OnDemand(self._find)
        other.update(self)
        return other

    def __bool__(self) -> bool:
        return True
