"""Declarative rules. Their order does not matter."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

import numpy as np
from msgspec import Struct

from rushlight.catalogue.catalogue import Catalogue, Mask
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.policies.audience import Audience
from rushlight.policies.caller import Caller
from rushlight.policies.conditions import Condition, ConditionError
from rushlight.policies.hook import Decision, Redaction
from rushlight.policies.spellings import CallArguments

Effect = Literal["allow", "deny", "confirm", "redact"]

_MAX_SPELLINGS = 200  # Each argument that a condition names, and that has several spellings, multiplies them.
_BY_DEFAULT = {
    True: Decision(True, reason="default allow"),
    False: Decision(False, reason="no rule allows it"),
}


class Rule(Struct, frozen=True, eq=False):
    """With `when`, it judges a call's arguments, so such a `deny` refuses calls but hides nothing."""

    label: str
    """How the audit log and `policy explain` name it."""
    effect: Effect
    audience: Audience
    selector: Selector
    when: Condition | None = None
    message: str | None = None
    redactions: frozenset[Redaction] = frozenset()

    def holds(self, caller: Caller, operation: Operation, arguments: CallArguments) -> bool:
        """An `allow` holds for what is sent, and a restriction for any spelling. Raises `ConditionError`."""
        when = self.when
        if when is None:
            return True
        if self.effect == "allow":
            return when.holds(caller, operation, arguments.sent)
        # No short cut: an error in one of these denies, though the other would only ask.
        if sum(when.holds(caller, operation, form) for form in arguments.certain):
            return True
        for number, form in enumerate(arguments.others(when.uses["args"])):
            if number == _MAX_SPELLINGS:
                raise ConditionError("its arguments can be read in too many ways")
            with suppress(ConditionError):  # `args.n > 5` says nothing about "7".
                if when.holds(caller, operation, form):
                    return True
        return False

    def decision(self) -> Decision:
        message = None if self.effect == "allow" else self.message
        return Decision(self.effect != "deny", message, self.effect == "confirm", self.label)


class Rules:
    """`deny` wins, and only `allow` allows. A condition that cannot be evaluated denies."""

    def __init__(self, rules: Sequence[Rule], default_allow: bool = False) -> None:
        self.rules = tuple(rules)
        self._default_allow = default_allow
        self._about_caller = lru_cache(4096)(self._find_about_caller)
        self._about_operation = lru_cache(4096)(self._find_about_operation)
        self._about_call = lru_cache(4096)(self._find_about_call)
        self._mask = lru_cache(256)(self._build_mask)

    def judge(self, caller: Caller, operation: Operation, arguments: CallArguments | None) -> Decision:
        """Without arguments, whether the caller may see the operation."""
        rules, sight = self._about_call(caller, operation)
        if arguments is None or not sight.allowed:
            return sight
        holding: dict[Effect, Rule] = {}
        redactions = sight.redactions
        for rule in rules:
            try:
                if rule.holds(caller, operation, arguments):
                    holding.setdefault(rule.effect, rule)
                    if rule.redactions:
                        redactions |= rule.redactions
            except ConditionError as error:
                message = rule.message if rule.effect != "confirm" else None
                return Decision(False, message, reason=f"{rule.label}: its condition failed ({error})")
        if "deny" in holding:
            return holding["deny"].decision()
        if "allow" not in holding and not self._default_allow:
            unmet = max(
                (rule for rule in rules if rule.effect == "allow"), key=lambda rule: bool(rule.message)
            )
            return Decision(False, unmet.message, reason=f"{unmet.label}: its condition is not met")
        deciding = holding.get("confirm") or holding.get("allow")
        decision = deciding.decision() if deciding else _BY_DEFAULT[True]
        return decision.redacting(redactions) if redactions else decision

    def visible(self, caller: Caller, catalogue: Catalogue) -> Mask:
        """Worked out once for all callers whom the same rules are about."""
        return self._mask(self._about_caller(caller), catalogue)

    def _find_about_caller(self, caller: Caller) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.audience.includes(caller))

    def _find_about_operation(self, operation: Operation) -> list[Rule]:
        return [rule for rule in self.rules if rule.selector.matches(operation)]

    def _find_about_call(self, caller: Caller, operation: Operation) -> tuple[list[Rule], Decision]:
        """The rules that apply, and whether they let the caller see the operation."""
        rules = [rule for rule in self._about_operation(operation) if rule.audience.includes(caller)]
        deciding = next(filter(_hides, rules), None) or next(filter(_shows, rules), None)
        sight = deciding.decision() if deciding else _BY_DEFAULT[self._default_allow]
        always = frozenset(one for rule in rules if rule.when is None for one in rule.redactions)
        return rules, sight.redacting(always)

    def _build_mask(self, rules: tuple[Rule, ...], catalogue: Catalogue) -> Mask:
        mask = np.full(len(catalogue), self._default_allow)
        for rule in filter(_shows, rules):
            mask |= catalogue.select(rule.selector)
        for rule in filter(_hides, rules):
            mask &= ~catalogue.select(rule.selector)
        mask.flags.writeable = False
        return mask


def _shows(rule: Rule) -> bool:
    return rule.effect == "allow"


def _hides(rule: Rule) -> bool:
    return rule.effect == "deny" and rule.when is None
