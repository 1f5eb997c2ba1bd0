"""The options that `run`, `parse` and `report` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from sanitize_runner.formats.registry import FORMATS
from sanitize_runner.model.vocabulary import FailOn

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Command], Command]

#: The options that name a file to write, with their help.
OUTPUTS = {name: each.help for name, each in FORMATS.items()}
OUTPUTS["patch"] = "Write the verified patches as one diff, for `patch -p1`."
OUTPUTS["history"] = "Append a line to this history file, for `trend`."
PATH = click.Path(path_type=Path, readable=False)


def together(*options: Decorator[Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def flag(name: str, text: str, **more: Any) -> Decorator[Any]:
    return click.option(name, is_flag=True, help=text, **more)


def _mappings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as FROM=TO.")
    return dict(pair.split("=", 1) for pair in pairs)


config = click.option(
    "--config",
    type=PATH,
    metavar="FILE",
    help="Read settings from here, not from the nearest sanitize-runner.toml.",
)
sources = together(
    click.option(
        "--source-root",
        type=PATH,
        multiple=True,
        metavar="DIR",
        help="Look for sources here.  [default: the current folder]",
    ),
    click.option(
        "--path-map",
        multiple=True,
        metavar="FROM=TO",
        callback=_mappings,
        help="Read a path in the log that starts with FROM as starting with TO.",
    ),
)
toolchain = together(
    click.option("--sanitizer", type=PATH, help="The compute-sanitizer or cuda-memcheck to use."),
    click.option("--nvcc", type=PATH, help="The nvcc to use."),
)
reporting = together(
    *(click.option(f"--{name}", metavar="PATH", help=text) for name, text in OUTPUTS.items()),
    flag("--external-css", "Put the page's stylesheet beside it, as Jenkins needs."),
    flag("--redact", "Leave out source text, arguments, values, patches and program output."),
    click.option("--baseline", type=PATH, metavar="REPORT", help="Fail on new findings only."),
    click.option(
        "--fail-on",
        type=click.Choice(get_args(FailOn)),
        help="The mildest severity that fails.  [default: warning]",
    ),
    flag("--keep-noise", "Count the API errors that libraries provoke on purpose."),
    config,
)


def typed_options() -> dict[str, Any]:
    """Only those that the user gave, so that a default never overrides the settings file."""
    context = click.get_current_context()
    return {
        name: value
        for name, value in context.params.items()
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
    }
