"""The command line. Commands import their work when they run, so that `--help` is quick."""

import atexit
import gc
import os
from typing import Any

import click

from sanitize_runner.cli import cmake, doctor, explain, parse, report, run, schema, trend
from sanitize_runner.errors import InputError, described
from sanitize_runner.version import __version__

_REFUSED = 2
_INTERRUPTED = 130


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Exit code 1 means findings, so no failure of ours may end with it."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except Exception as error:
            from sanitize_runner.cli.console import complain

            complain(_in_words(error))
            ctx.exit(_REFUSED)


def _in_words(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return described(error)
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"This is a bug in sanitize-runner: {error!r} at {place.filename}:{place.lineno}."


def _open_closed_streams() -> None:
    """Otherwise the next file that we open would become standard input or output."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sanitize-runner")
def main() -> None:
    """Find the faulty line of a CUDA program, its cause and a fix.

    \b
    Exit codes:
      0  checked completely, and no finding fails
      1  a finding fails
      2  wrong usage, or a file that cannot be read or written
      3  no finding fails, but the check was not complete
    """
    _open_closed_streams()
    # Imports and floods make many objects and few cycles; looking for them costs a tenth of a run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


for module in (run, parse, report, trend, doctor, explain, schema, cmake):
    main.add_command(module.command)
