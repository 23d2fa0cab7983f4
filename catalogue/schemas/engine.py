"""Runs the JSON Schema engine in steps of bounded cost.

Most checks are one step. A schema that is recursive, faulty or costly for these arguments is cut into
pieces at its references and patterns. Each piece judges each value once, so the work is never exponential,
and the budget is looked at between pieces.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs
from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.budget import Budget
from rushlight.catalogue.schemas.cost import UNBOUNDED, Cost, Size, cost_of, size_of
from rushlight.catalogue.schemas.patterns import BACKTRACKING, LINEAR
from rushlight.catalogue.schemas.references import References
from rushlight.catalogue.schemas.repair import Repair

MAX_ERRORS = 60
"""Of one value or alternative. Only the first few are shown."""

_KEYWORD = "x-piece"
_ALL_ERRORS_SECONDS = 1.0  # If finding every error could take longer, the first will do.
_CALL_SECONDS = 1e-6  # From the engine into a piece and back, once the budget is spent.
_MEASURED_VALUES = 50

_running: ContextVar["Run"] = ContextVar("run")


class Fault:
    """One of the engine's errors, with its path from the root of the arguments."""

    def __init__(self, run: "Run", error: jsonschema_rs.ValidationError, value: Any, path: list[Any]) -> None:
        self._run, self._origin = run, (value, path)
        self.keyword, self.facts = error.kind.name, error.kind.as_dict()
        self.path: list[str | int] = [*path]
        for step in error.instance_path:
            # The engine gives a key that is all digits as a number.
            self.path.append(str(step) if isinstance(value, dict) else step)
            try:
                value = value[self.path[-1]]
            except LookupError:
                value = error.instance
        self.value = value

    @cached_property
    def branches(self) -> list[list["Fault"]]:
        """The faults under each alternative of a union. They are looked for only when asked for."""
        return [list(islice(faults, MAX_ERRORS)) for faults in self.whole_branches()]

    def whole_branches(self) -> Iterator[Iterator["Fault"]]:
        """As `branches`, but with every fault, however many."""
        return (self._run.located(errors, *self._origin) for errors in self.facts.get("context", ()))


class Engine:
    """One schema, compiled. It fetches no reference and checks no `format`."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema
        self._references = References(schema)
        self._sources = [schema]
        self._numbers: dict[int | str, int] = {id(schema): 0}
        self._pieces: dict[int, tuple[jsonschema_rs.Validator, Cost]] = {}
        self.cost = cost_of(schema)
        self.whole: jsonschema_rs.Validator | None = None
        if self.cost != UNBOUNDED:
            with suppress(ValueError):
                self.whole = jsonschema_rs.validator_for(
                    schema, offline=True, validate_formats=False, pattern_options=LINEAR
                )

    def piece(self, number: int) -> tuple[jsonschema_rs.Validator, Cost]:
        """Compiled when a value first reaches it. Piece 0 is the root."""
        if number not in self._pieces:
            schema = Repair(self._schema, self._references, self._stand_in).of(self._sources[number])
            compiled = jsonschema_rs.validator_for(
                schema,
                offline=True,
                validate_formats=False,
                pattern_options=BACKTRACKING,
                keywords={_KEYWORD: _PieceKeyword},
            )
            cost = cost_of(schema)
            self._pieces[number] = compiled, Cost(cost.value + _CALL_SECONDS, cost.character)
        return self._pieces[number]

    def _stand_in(self, source: JsonObject) -> JsonObject:
        key = (
            source["pattern"]
            if source.keys() == {"pattern"} and type(source["pattern"]) is str
            else id(source)
        )
        number = self._numbers.setdefault(key, len(self._sources))
        if number == len(self._sources):
            self._sources.append(source)
        return {_KEYWORD: number}


class Run(Struct, eq=False):
    """Judges one call's arguments, or values in them. Its methods raise `OverBudget` and `ValueError`."""

    _engine: Engine
    _size: Size
    _budget: Budget
    _verdicts: dict[tuple[int, int], tuple[Any, bool]] = {}  # Holding a value keeps its id its own.
    _failure: BaseException | None = None

    def is_valid(self, value: Any) -> bool:
        engine = self._engine
        if engine.whole and engine.cost.of_checking(self._size) < self._budget.seconds:
            return engine.whole.is_valid(value)
        return self._fits(0, value)

    def faults(self, value: Any) -> Iterator[Fault]:
        engine = self._engine
        if engine.whole and engine.cost.of_explaining(self._size) < min(self._budget.seconds, 0.1):
            return self.located(engine.whole.iter_errors(value), value, [])
        return self._faults(0, value, [])

    def located(
        self, errors: Iterable[jsonschema_rs.ValidationError], value: Any, path: list[Any]
    ) -> Iterator[Fault]:
        """The errors in `value`, which is at `path`. That a piece failed gives way to why it did."""
        for error in errors:
            self._budget.spend()
            fault = Fault(self, error, value, path)
            is_piece = error.schema_path[-1:] == [_KEYWORD] and error.message.isdecimal()
            if is_piece and fault.keyword != "propertyNames":  # There the piece judged a key, not the value.
                yield from self._faults(int(error.message), fault.value, fault.path)
            else:
                yield fault

    def on_piece(self, number: int, value: Any) -> bool:
        """For the engine, which would take any exception for a mismatch. `_within` raises it afterwards."""
        if self._failure is None:
            try:
                return self._fits(number, value)
            except BaseException as failure:
                self._failure = failure
        return True

    def _fits(self, number: int, value: Any) -> bool:
        key = number, id(value)
        if key not in self._verdicts:
            compiled, cost = self._engine.piece(number)
            self._budget.spend(self._worst(cost.of_checking, value))
            self._verdicts[key] = value, True  # For a piece that refers to itself at the same value.
            self._verdicts[key] = value, self._within(compiled.is_valid, value)
        return self._verdicts[key][1]

    def _faults(self, number: int, value: Any, path: list[Any]) -> Iterator[Fault]:
        compiled, cost = self._engine.piece(number)
        self._budget.spend(worst := self._worst(cost.of_explaining, value))
        errors: Iterable[jsonschema_rs.ValidationError] = ()
        # While it is being explained, a piece that refers to itself at the same value must not fail again.
        self._verdicts[number, id(value)] = value, True
        try:
            errors = self._within(
                compiled.iter_errors if worst < _ALL_ERRORS_SECONDS else compiled.validate, value
            )
        except jsonschema_rs.ValidationError as error:
            errors = [error]
        self._verdicts[number, id(value)] = value, False
        return self.located(errors or (), value, path)

    def _worst(self, seconds_for: Callable[[Size], float], value: Any) -> float:
        """A value is measured only if the size of all the arguments is too rough a bound."""
        worst = seconds_for(self._size)
        if worst > min(self._budget.seconds, _ALL_ERRORS_SECONDS):
            return min(worst, seconds_for(size_of(value, _MEASURED_VALUES)))
        return worst

    def _within(self, step: Callable[[Any], Any], value: Any) -> Any:
        token = _running.set(self)
        try:
            return step(value)
        finally:
            _running.reset(token)
            if self._failure:
                raise self._failure


class _PieceKeyword:
    def __init__(self, parent_schema: Any, value: Any, schema_path: Any) -> None:
        self._number = value

    def validate(self, instance: Any) -> None:
        if not _running.get().on_piece(self._number, instance):
            raise ValueError(self._number)
