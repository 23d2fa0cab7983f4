"""The policy of each snapshot: the configured one, closed wherever it does not fit what is served."""

import time
from collections.abc import Collection, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rushlight.catalogue.catalogue import Catalogue, Mask
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.config.source_table import Overrides
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.runtime.argument_names import ArgumentNames
from rushlight.gateway.runtime.fixed_names import FixedNames
from rushlight.gateway.runtime.suspects import label_of
from rushlight.gateway.runtime.widening import Widening
from rushlight.gateway.sources.base import READ_RESOURCE
from rushlight.gateway.tools.snapshot import ServedSource
from rushlight.policies.conditions import Condition
from rushlight.policies.hook import Hook
from rushlight.policies.hook_chain import HookChain
from rushlight.policies.read_only import ReadOnly
from rushlight.policies.rule_drift import Restriction
from rushlight.policies.rules import Rule, Rules
from rushlight.policies.withheld import Withheld

_LOOKING_SECONDS = 0.05  # For a new condition's arguments. Until they are found, its rule always holds.


class Enforced(Struct, frozen=True):
    """What a snapshot is given."""

    catalogue: Catalogue
    """With the annotations that the settings call for now."""
    hooks: HookChain
    rules: list[Rule]
    warnings: list[str]
    awaited_extras: frozenset[str]
    """Which of "resources" and "prompts" a source that has not loaded yet may bring."""
    widened: Mapping[str, Overrides]
    """By source: the overrides that a wrong name has spread over more operations."""
    withheld: frozenset[str]
    """The operations that are loaded, but served to nobody."""


class PolicyManager:
    """Raises `ConfigError` if the settings have `[auth]`, and there is neither `[policy]` nor a hook."""

    def __init__(self, settings: Settings, hook: Hook | None) -> None:
        if settings.auth and settings.policy is None and hook is None:
            raise ConfigError(
                '[auth] needs [policy]: add rules, or default = "allow" to let every caller do all'
            )
        self._hook = hook
        self._arguments, self._fixed = ArgumentNames(), FixedNames()
        self._earlier: dict[Rule, dict[str, SourceIndex]] = {}
        """Each restriction that was removed, with the versions of sources that it still guards."""
        self._settings = settings

    def apply(self, settings: Settings, served: Mapping[str, ServedSource]) -> None:
        """Old restrictions guard the `served` versions until `settle`: a new one may fit only the next."""
        old, new = self._settings.policy, settings.policy
        if old and old != new:
            staying = set(new.rules if new else ())
            for label, table in old.labelled():
                if table.effect != "allow" and table not in staying:
                    rule = table.compiled(label)
                    self._earlier[rule] = {
                        n: s.loaded.index for n, s in served.items() if rule.selector.reaches(n)
                    }
        self._settings = settings

    def settle(self, outdated: Collection[str]) -> None:
        """Loading is over. Only the sources whose last good version is `outdated` keep old restrictions."""
        self._earlier = {
            rule: kept
            for rule, versions in self._earlier.items()
            if (kept := {name: index for name, index in versions.items() if name in outdated})
        }

    def restrictions(self) -> list[Restriction]:
        """The `deny`, `confirm` and `redact` rules, as they are written."""
        policy = self._settings.policy
        return [
            Restriction(
                label,
                table.selector(),
                frozenset(use.path for use in table.when.uses["args"]) if table.when else frozenset(),
            )
            for label, table in (policy.labelled() if policy else ())
            if table.effect != "allow"
        ]

    async def prepare(self, served: Mapping[str, ServedSource]) -> None:
        """Do ahead what `enforce` would have no time for."""
        policy = self._settings.policy
        for table in policy.rules if policy else ():
            for use in table.when.uses["args"] if table.when and table.effect != "allow" else ():
                await self._arguments.prepare(served.values(), table.selector(), use)
        for name, source in served.items():
            settings = self._settings.sources.get(source.table)
            for selector, override in settings.overrides_in(name) if settings else ():
                for fix in override.fixes():
                    await self._fixed.prepare(source, selector, fix.path)

    def enforce(
        self,
        served: Mapping[str, ServedSource],
        catalogue: Catalogue,
        tables: Mapping[str, str],
        inherited: Collection[tuple[str, str]],
        unreviewed: Collection[str] = (),
    ) -> Enforced:
        """`tables` and `inherited` are as for `Widening`. The `unreviewed` operations are withheld."""
        widening = Widening(self._settings, served, tables, inherited)
        rules = self._rules(served, widening)
        widened = {
            name: widening.overrides(tables[name], name)
            for name in served
            if tables.get(name) in self._settings.sources
        }
        withheld, annotated = self._curated(served, tables, widening, widened)
        catalogue = catalogue.with_operations(annotated) if annotated else catalogue
        unfixed = self._unfixed(served, widening)
        policy, earlier = self._settings.policy, self._earlier_rules(served)
        under_policy = bool(policy or earlier or self._hook or self._settings.auth)
        offered = {
            table: settings.extras(under_policy=under_policy, reads_only=self._settings.read_only)
            for table, settings in self._settings.sources.items()
        }
        withheld += _not_offered(served, offered)
        awaited = frozenset(kind for table in offered.keys() - served.keys() for kind in offered[table])
        hooks: list[Hook | Rules | None] = [
            Withheld(withheld, catalogue, "excluded") if withheld else None,
            Withheld(unreviewed, catalogue, "not in the lock") if unreviewed else None,
            Withheld(unfixed, catalogue, "an override fixes an argument that it lacks") if unfixed else None,
            ReadOnly() if self._settings.read_only else None,
        ]
        if policy and not policy.hook_alone:
            hooks.append(Rules([*rules, *earlier], policy.default == "allow"))
        elif policy is None and self._settings.auth and self._hook is None:
            hooks.append(Rules([]))  # A reload brought callers, and nothing yet that they may do.
        elif earlier:
            hooks.append(Rules(earlier, default_allow=True))
        hooks += (policy.hook if policy else None, self._hook)
        chain = HookChain([hook for hook in hooks if hook is not None], _listed(served, catalogue))
        warnings, unserved = (
            list(dict.fromkeys(widening.mistakes)),
            frozenset((*withheld, *unreviewed, *unfixed)),
        )
        return Enforced(catalogue, chain, rules, warnings, awaited, widened, unserved)

    def _rules(self, served: Mapping[str, ServedSource], widening: Widening) -> list[Rule]:
        policy, rules = self._settings.policy, []
        deadline = time.monotonic() + _LOOKING_SECONDS
        for label, table in policy.labelled() if policy else ():
            rule = table.compiled(label)
            if rule.effect != "allow":
                where, written = label_of(rule), rule.selector
                rule = widening.rule(where, table).compiled(label)
                for use in rule.when.uses["args"] if rule.when else ():
                    found = self._arguments.find(served.values(), written, use, deadline)
                    name = ".".join(("args", *use.path))
                    if found.fits or not widening.is_loaded(written):
                        continue
                    if found.is_wrong:
                        rule = replace(rule, when=Condition("true"))
                        problem = f"none of its operations takes {name}, so its condition always holds"
                    else:
                        undeclared = f"none of its operations declares {name}" if found.is_closed else ""
                        problem = found.clash or undeclared
                    widening.mistakes += [f"{where}: {problem}"] if problem else []
            rules.append(rule)
        return rules

    def _curated(
        self,
        served: Mapping[str, ServedSource],
        tables: Mapping[str, str],
        widening: Widening,
        widened: Mapping[str, Overrides],
    ) -> tuple[list[str], list[Operation]]:
        """What the settings exclude or distrust now, and a version that was loaded under others does not."""
        withheld, annotated = [], []
        for name, source in served.items():
            operations, table = source.loaded.index.operations, tables.get(name, "")
            if (settings := self._settings.sources.get(table)) is None:
                withheld += [operation.name for operation in operations]
                continue
            if not (settings.exclude or settings.overrides) and settings.include is None:
                continue
            curation, general = widening.curation(table, name), widened[name]
            if not general and curation == source.settings.curation(name):
                continue
            for loaded in operations:
                found = [one.override() for selector, one in general if selector.matches(loaded)]
                operation = loaded
                for override in filter(
                    None, (one and one.cautious() for one in (curation.override_of(loaded), *found))
                ):
                    operation = replace(operation, annotations=override.annotated(operation.annotations))
                annotated += [operation] if operation != loaded else []
                withheld += [] if curation.admits(operation) else [operation.name]
        return withheld, annotated

    def _unfixed(self, served: Mapping[str, ServedSource], widening: Widening) -> list[str]:
        """The operations under an override that fixes an argument which none of them takes."""
        names: list[str] = []
        deadline = time.monotonic() + _LOOKING_SECONDS
        for table, settings in self._settings.sources.items():
            for key, override in settings.overrides.items():
                for fix in override.fixes():
                    selectors = {
                        s: override.selector(key, s)
                        for s in widening.sharing(table, f"overrides.{key}")
                        if s in served
                    }
                    if any(
                        self._fixed.is_taken(served[s], one, fix.path, deadline)
                        for s, one in selectors.items()
                    ):
                        continue
                    if closed := [
                        operation.name
                        for source, one in selectors.items()
                        for operation in served[source].loaded.index.operations
                        if one.matches(operation)
                    ]:
                        names += closed
                        widening.mistakes.append(
                            f"sources.{table}.overrides.{key}: none of its operations takes "
                            f"{'.'.join(fix.path)}, so they are withheld. Mend or remove the name."
                        )
        return names

    def _earlier_rules(self, served: Mapping[str, ServedSource]) -> list[Rule]:
        rules = []
        for rule, versions in self._earlier.items():
            if names := tuple(
                n for n, index in versions.items() if n in served and served[n].loaded.index is index
            ):
                rules.append(replace(rule, selector=replace(rule.selector, sources=names)))
        return rules


def _not_offered(served: Mapping[str, ServedSource], offered: Mapping[str, Collection[str]]) -> list[str]:
    names: list[str] = []
    for source in served.values():
        if extras := source.loaded.extras:
            kinds = offered.get(source.table, ())
            can_read = "resources" in kinds and READ_RESOURCE in extras.resources
            names += () if can_read else extras.resources.values()
            names += () if "prompts" in kinds else extras.prompts
    return names


def _listed(served: Mapping[str, ServedSource], catalogue: Catalogue) -> Mask | None:
    unlisted = [name for one in served.values() if one.loaded.extras for name in one.loaded.extras.unlisted]
    if not unlisted:
        return None
    mask = np.ones(len(catalogue), np.bool_)
    mask[[catalogue.places[name] for name in unlisted]] = False
    mask.flags.writeable = False
    return mask
