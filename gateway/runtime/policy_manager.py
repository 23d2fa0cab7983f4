"""The policy in force, and the versions of sources that it holds back."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from msgspec import structs

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.selector import Selector
from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.tools.snapshot import ServedSource
from rushlight.policies.hook import Hook
from rushlight.policies.hook_chain import HookChain
from rushlight.policies.read_only import ReadOnly
from rushlight.policies.rule_drift import escape, moved_out, single_patterns
from rushlight.policies.rules import Rule, Rules

logger = logging.getLogger("rushlight")

_MAX_DEPARTED = 100


class PolicyManager:
    """Builds each snapshot's hooks, so that no reload lets an operation out from under a rule by accident.

    Raises `ConfigError` if the settings have `[auth]`, and there is neither `[policy]` nor a hook.
    """

    def __init__(self, settings: Settings, hook: Hook | None) -> None:
        if settings.auth and settings.policy is None and hook is None:
            raise ConfigError(
                '[auth] needs [policy]: add rules, or default = "allow" to let every caller do all'
            )
        self.held: dict[str, str] = {}
        """Why each source that is held back is."""
        self._hook = hook
        self._departed: dict[str, SourceIndex] = {}
        self._lingering: list[Rule] = []
        self._bound: dict[str, list[Rule]] = {}
        self._settings, self._rules = settings, _rules_of(settings)

    def apply(self, settings: Settings) -> None:
        """The restrictions in force linger until `settle`: a mended rule may name what is not loaded yet."""
        if settings.policy != self._settings.policy:
            self._lingering += [rule for rule in self._rules if rule.effect != "allow"]
            self._rules = _rules_of(settings)
        self._settings = settings

    def settle(self, failed: Iterable[str]) -> None:
        """The last good version of each `failed` source keeps the old restrictions while it serves."""
        for source in failed:
            self._bound.setdefault(source, []).extend(
                replace(rule, selector=structs.replace(rule.selector, sources=(source,)))
                for rule in self._lingering
                if rule.selector.reaches(source)
            )
        self._lingering = []

    def hooks(self) -> HookChain:
        policy = self._settings.policy
        lingering = [*self._lingering, *chain.from_iterable(self._bound.values())]
        hooks: list[Hook | None] = [ReadOnly() if self._settings.read_only else None]
        if policy and not policy.hook_alone:
            hooks.append(Rules([*self._rules, *lingering], policy.default == "allow"))
        elif policy is None and self._settings.auth and self._hook is None:
            hooks.append(Rules([]))  # A reload brought callers, and nothing yet that they may do.
        elif lingering:
            hooks.append(Rules(lingering, default_allow=True))
        return HookChain(
            [hook for hook in (*hooks, policy.hook if policy else None, self._hook) if hook is not None]
        )

    def release(self, before: Mapping[str, ServedSource], after: Mapping[str, ServedSource]) -> None:
        """`after` is about to be served in place of `before`."""
        self._bound = {
            name: rules
            for name, rules in self._bound.items()
            if name in before and name in after and before[name].loaded.index is after[name].loaded.index
        }

    def vetted(
        self, before: Mapping[str, ServedSource], offered: Mapping[str, ServedSource]
    ) -> dict[str, ServedSource]:
        """`offered`, but with the last good version of any source whose new one would slip past a rule."""
        rules = [rule for rule in self._rules if rule.effect != "allow"]
        self._departed |= {name: before[name].loaded.index for name in before.keys() - offered.keys()}
        while len(self._departed) > _MAX_DEPARTED:
            del self._departed[next(iter(self._departed))]
        served, held = {}, {}
        for name, part in offered.items():
            old = before[name].loaded.index if name in before else self._departed.get(name)
            if reason := rules and self._slip(rules, old, part.loaded.index, name in before):
                held[name] = f"its new version is held back, since {reason}. Mend the rule"
                if self.held.get(name) != held[name]:
                    logger.error("Source %s: %s.", name, held[name])
                if name in before:
                    served[name] = before[name]
            else:
                served[name] = part
                self._departed.pop(name, None)
        self.held = held
        return served

    def idle_patterns(self, catalogue: Catalogue) -> list[str]:
        """What matches nothing is usually misspelt. This also selects all that requests will need."""
        settings = self._settings
        selectors = [(f"policy: {rule.label} ({rule.effect})", rule.selector) for rule in self._rules]
        selectors += [(f"rate_limits.{n}", table.selector()) for n, table in enumerate(settings.rate_limits)]
        selectors += [("pin", Selector(settings.pin))] if settings.pin else []
        idle = []
        for label, selector in selectors:
            if not catalogue.select(selector).any():
                idle.append(f"{label} matches no operation")
            else:
                unmatched = (
                    text for text, one in single_patterns(selector) if not catalogue.select(one).any()
                )
                idle += [f"{label}: {text} matches no operation" for text in unmatched]
        return idle

    def _slip(
        self, rules: list[Rule], old: SourceIndex | None, new: SourceIndex, is_served: bool
    ) -> str | None:
        if old is not None:
            return None if old is new and is_served else escape(rules, old.operations, new.operations)
        reasons = (moved_out(rules, gone.operations, new.operations) for gone in self._departed.values())
        return next(filter(None, reasons), None)


def _rules_of(settings: Settings) -> list[Rule]:
    return settings.policy.compiled() if settings.policy else []
