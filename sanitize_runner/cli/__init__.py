"""The command line. Commands import their work when they run, so that `--help` is quick."""

import atexit
import gc
from typing import Any

import click

from sanitize_runner.cli import cmake, doctor, explain, parse, report, run, schema, trend
from sanitize_runner.errors import InputError, reason
from sanitize_runner.version import __version__

_INTERRUPTED = 130


class _RefusalError(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Exit code 1 means findings, so no failure of ours may end with it."""
        from sanitize_runner.cli.console import safe

        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _RefusalError(safe(str(error))) from error
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise _RefusalError(safe(f"{where}{reason(error)}.")) from error
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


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
    # Imports and floods make many objects and no cycles; looking for them costs a tenth of a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


for module in (run, parse, report, trend, doctor, explain, schema, cmake):
    main.add_command(module.command)
