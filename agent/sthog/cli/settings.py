"""Options that are also STHOG_* variables, and whose faults are all reported together."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from sthog.durations import LONGEST_S, parse_duration
from sthog.errors import UserError
from sthog.ops.bundle import PREFIX, SETTINGS, meant_setting

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
OUTPUT = click.Path(path_type=Path)


class BadSettings(click.ClickException):
    exit_code = 2

    def __init__(self, faults: list[str]) -> None:
        heading = [f"{len(faults)} settings are wrong:"] if len(faults) > 1 else []
        super().__init__("\n  ".join([*heading, *faults]))


def _faults() -> list[str]:
    faults: list[str] = click.get_current_context().meta.setdefault("faults", [])
    return faults


def variable(flag: str) -> str:
    return PREFIX + flag.removeprefix("--").upper().replace("-", "_")


class Setting(click.Option):
    """Notes its fault and lets the parsing go on."""

    def process_value(self, ctx: click.Context, value: Any) -> Any:
        try:
            return super().process_value(ctx, value)
        except click.BadParameter as error:
            fault = "is required" if isinstance(error, click.MissingParameter) else error.message
            _faults().append(f"{self.opts[0]} ({self.envvar}): {fault}")
            return None

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        return (super().resolve_envvar_value(ctx) or "").strip() or None


def setting(flag: str, *names: str, **more: Any) -> Callable[[Function], Function]:
    return click.option(flag, *names, cls=Setting, envvar=variable(flag), show_envvar=True, show_default=True, **more)


def group(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


@contextlib.contextmanager
def checking(flag: str) -> Iterator[None]:
    """Put a fault that shows only when the setting is used with the others."""
    try:
        yield
    except UserError as error:
        _faults().append(f"{flag} ({variable(flag)}): {error}")


def refuse_agents_view(remedy: str = "unset it") -> None:
    """For a command that shows a source without the agent's mask and rotation, which must never be lost unnoticed."""
    for name in map(variable, ("--mask", "--rotate")):
        if os.environ.get(name, "").strip() not in ("", "0"):
            _faults().append(f"{name}: has no effect on `sthog {click.get_current_context().info_name}`: {remedy}")


def is_default(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is click.core.ParameterSource.DEFAULT


def check_all() -> None:
    """Stop with every fault so far, and every variable that looks like a misspelt setting."""
    own = [param.envvar for param in click.get_current_context().command.params if isinstance(param.envvar, str)]
    for name in sorted(os.environ.keys() - SETTINGS):
        if name.upper().startswith(PREFIX) and (meant := meant_setting(name, own)):
            _faults().append(f"{name}: no such setting; did you mean {meant}?")
    if faults := _faults():
        raise BadSettings(faults)


class Parsed(click.ParamType[Any]):
    """A value read by a function that raises ValueError with the reason."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value.strip()) if isinstance(value, str) else value
        except (ValueError, UserError) as error:
            self.fail(str(error), param, ctx)


def duration(least: float = 1, most: float = LONGEST_S) -> Parsed:
    return Parsed("duration", lambda text: parse_duration(text, least, most))
