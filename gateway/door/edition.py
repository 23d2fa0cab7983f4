"""Everything that a reload replaces. A request takes one edition and keeps it to the end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.paging import Pager
from rushlight.catalogue.ranking import Ranker
from rushlight.catalogue.registry import Catalogue
from rushlight.catalogue.schemas.publishing import published
from rushlight.catalogue.schemas.validation import Validator
from rushlight.catalogue.sealing import Sealer
from rushlight.catalogue.text import to_json
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.door.admission import Admission
from rushlight.gateway.observing.observer import Observer
from rushlight.gateway.results.bounding import Bounder
from rushlight.gateway.results.kept import KeptResults
from rushlight.gateway.sources.base import Definition, Listing
from rushlight.gateway.sources.settings import SourceSettings
from rushlight.gateway.store.base import Store
from rushlight.policies.guard import Guard

_MAX_PREPARED = 1_000  # Bounds memory when something walks a huge catalogue.


@dataclass(frozen=True, slots=True)
class Served:
    """A source's part in an edition."""

    settings: SourceSettings
    listing: Listing


@dataclass
class Prepared:
    name: str
    definition: Definition
    description: str
    timeout_seconds: float
    slots: int
    exact_schema: bool
    details: str | None = None
    """Its details reply, once drawn. That is the same for every caller who may see it."""

    @cached_property
    def validator(self) -> Validator:
        return Validator(self.name, self.definition.input_schema)

    def listed_schema(self) -> JsonObject:
        return published(self.definition.input_schema, exact=self.exact_schema)

    @cached_property
    def header_schema(self) -> JsonObject | None:
        """The listed schema, if it may tell a client to repeat an argument in a header."""
        return self.listed_schema() if '"x-mcp-header"' in to_json(self.definition.input_schema) else None


@dataclass
class Edition:
    settings: Settings
    served: Mapping[str, Served]
    catalogue: Catalogue
    rankers: list[Ranker]
    guard: Guard
    sealer: Sealer
    store: Store
    admission: Admission
    observer: Observer
    _prepared: dict[str, Prepared] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.limits = limits = self.settings.limits
        self.pager = Pager(
            self.sealer,
            self.settings.cursors.ttl_seconds,
            limits.default_hits,
            limits.max_hits,
            limits.chain_hits,
            limits.query_bytes,
        )
        self.rates = [table.compiled() for table in self.settings.rate_limits]
        self.bounder = Bounder(KeptResults(self.store, self.sealer, limits), limits)

    def prepare(self, operation: Operation) -> Prepared:
        if (prepared := self._prepared.get(operation.name)) is None:
            if len(self._prepared) >= _MAX_PREPARED:
                del self._prepared[next(iter(self._prepared))]
            served = self.served[operation.source]
            definition = served.listing.define(operation)
            prepared = self._prepared[operation.name] = Prepared(
                operation.name,
                definition,
                served.settings.description_of(operation) or definition.description,
                served.settings.timeout_seconds or self.limits.timeout_seconds,
                served.settings.max_concurrent or self.limits.source_calls,
                self.settings.exact_schemas,
            )
        return prepared
