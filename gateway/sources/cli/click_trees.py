"""Reads Click and Typer trees. Typer has its own copy of Click's classes, so this goes by their shape."""

import inspect
import re
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.sources.cli.annotations import hints_of
from rushlight.gateway.sources.cli.tree import (
    Flag,
    Node,
    Parameter,
    flag_name,
    is_hidden,
    longest,
    shown_default,
)
from rushlight.gateway.sources.cli.value_types import click_values, typer_values

_COMPLETION = ("install_completion", "show_completion")
_RICH_STYLE = re.compile(
    r"\[/?(?:(?:bold|dim|italic|underline|red|green|yellow|blue|magenta|cyan) ?)+\]|\[/\]"
)


def read_click(command: Any, name: str = "", parent: Any = None) -> Node:
    """`parent` is its group's Click context. Subcommands are not resolved until they are asked for."""
    context = command.context_class(command, info_name=name, parent=parent, **command.context_settings)
    is_group = hasattr(command, "list_commands")
    options = [each for each in command.params if each.param_type_name == "option"]
    positionals = [_positional(each, context) for each in command.params if each not in options]
    # In a chain, further words would name further commands.
    is_last = not is_group and not (parent and getattr(parent.command, "chain", False))
    if is_last and context.allow_extra_args and all(each.most for each in positionals):
        positionals.append(Parameter(name="extra", least=0, most=None))
    names = command.list_commands(context) if is_group else ()
    description = _text(command.help)
    return Node(
        name=name,
        parser="click",
        summary=_text(command.short_help),
        description=description,
        hints=hints_of(command.callback) | hints_of(command),
        flags=tuple(_flag(each, context) for each in options if _is_offered(each)),
        positionals=tuple(positionals),
        runnable=not is_group or (command.invoke_without_command and not command.no_args_is_help),
        children={each: partial(_child, context, each) for each in names},
        flag_prefixes="-" + "".join(s[0] for each in options for s in (*each.opts, *each.secondary_opts)),
    )


def _child(context: Any, name: str) -> Node | None:
    # As a run does it: in a lazy group, `get_command` may give only a placeholder.
    _, command, _ = context.command.resolve_command(context, [name])
    if command is None or command.hidden or command.deprecated or is_hidden(command, command.callback):
        return None
    ancestor = context
    while ancestor and ancestor.command is not command:
        ancestor = ancestor.parent
    return None if ancestor else read_click(command, name, context)


def _is_offered(option: Any) -> bool:
    is_like_version = option.is_eager and not option.expose_value
    is_retired = option.hidden or getattr(option, "deprecated", False)
    return bool(option.required) or not (is_like_version or is_retired or option.name in _COMPLETION)


def _flag(option: Any, context: Any) -> Flag:
    spelling = longest(option.opts)
    flag = Flag(
        name=flag_name(spelling),
        spelling=spelling,
        help=_text(option.help),
        required=_is_required(option, context),
    )
    if option.count:
        return replace(flag, kind="count")
    if option.is_flag:
        negation = longest(option.secondary_opts) if option.secondary_opts else None
        # Typer's switch can only turn on. One that is on already has no way to say false.
        preset = (context.default_map or {}).get(option.name, option.default)
        stays_on = preset is True and getattr(option, "flag_activation_value", True) is True
        default = shown_default(preset) if negation or stays_on else None
        variables = [option.envvar] if isinstance(option.envvar, str) else list(option.envvar or ())
        if context.auto_envvar_prefix and option.allow_from_autoenv:
            variables.append(f"{context.auto_envvar_prefix}_{option.name.upper()}")
        return replace(flag, kind="switch", negation=negation, default=default, variables=tuple(variables))
    return replace(
        flag,
        values=_values(option),
        least=0 if getattr(option, "_flag_needs_value", False) else option.nargs,
        most=option.nargs,
        repeats=option.multiple,
        default=None if option.hide_input else _default(option),
    )


def _positional(argument: Any, context: Any) -> Parameter:
    return Parameter(
        name=argument.name,
        help=_text(getattr(argument, "help", None)),
        values=_values(argument),
        least=abs(argument.nargs) if _is_required(argument, context) else 0,
        most=argument.nargs if argument.nargs > 0 else None,
        default=_default(argument),
    )


def _is_required(parameter: Any, context: Any) -> bool:
    has_default = shown_default(parameter.default) is not None or callable(parameter.default)
    from_elsewhere = parameter.envvar or context.auto_envvar_prefix or context.default_map
    return bool(parameter.required and not has_default and not from_elsewhere)


def _values(parameter: Any) -> tuple[JsonObject, ...]:
    return typer_values(parameter) if hasattr(parameter, "type_descriptor") else click_values(parameter.type)


def _default(parameter: Any) -> Any:
    default = parameter.default
    if isinstance(default, Enum):  # Click spells a member by its name, and Typer by its value.
        choices = _values(parameter)[0].get("enum", ())
        return next((word for word in (default.name, str(default.value)) if word in choices), None)
    return shown_default(default)


def _text(help_text: str | None) -> str:
    """A form feed ends what is shown, and a backspace only keeps a paragraph from being wrapped."""
    shown = inspect.cleandoc(help_text or "").partition("\f")[0]
    return _RICH_STYLE.sub("", shown.replace("\b\n", "").replace("\b", "")).strip()
