"""The settings and outputs of one command: checked before its work, and written after it."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from sanitize_runner.cli.console import ConsoleProgress
from sanitize_runner.cli.options import OUTPUTS
from sanitize_runner.collect.rank import rank
from sanitize_runner.errors import InputError
from sanitize_runner.model.report import Report
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.wording import counted
from sanitize_runner.storage.outputs import Outputs, filled_in, is_stream
from sanitize_runner.storage.settings_file import load_settings, settings_file


class Invocation:
    def __init__(self, options: dict[str, Any], inputs: Iterable[Path], test: str = "test") -> None:
        file = options.get("config") or settings_file(Path.cwd())
        given = {name: value for name, value in options.items() if name in Settings.model_fields}
        settings = load_settings(file, given)
        values = {"rank": rank() or 0, "pid": os.getpid(), "test": settings.test_name or test}
        paths = {name: filled_in(options[name], values) for name in OUTPUTS if name in options}
        log_dir = settings.log_dir and filled_in(str(settings.log_dir), values)
        self.settings = settings.model_copy(update={"log_dir": log_dir})
        self.outputs = Outputs(paths, options.get("external_css", False))
        others = filter(None, [file, settings.baseline, settings.nvidia_suppressions])
        self.outputs.check([*inputs, *others])
        if options.get("records") and self.outputs.takes_stdout:
            raise InputError("--records writes to stdout, so no other output can.")
        stdout_is_taken = self.outputs.takes_stdout or options.get("records", False)
        self.progress = ConsoleProgress(stdout_is_taken=stdout_is_taken)

    def finish(self, report: Report) -> None:
        try:
            self.outputs.write(report)
        finally:
            self.progress.conclude(report)
        if path := self.outputs.paths.get("patch"):
            for line in _about_the_patch_file(path, report):
                self.progress.say(line)
        click.get_current_context().exit(report.exit_code)


def _about_the_patch_file(path: Path, report: Report) -> Iterator[str]:
    from sanitize_runner.formats import patch_file

    written = patch_file.of(report)
    name = "the --patch output" if is_stream(path) else str(path)
    for patch in written.left_out:
        yield f"{name} leaves out a patch that clashes with another: {patch.summary}"
    if not written.held:
        why = "a redacted report holds no patch" if report.redacted else "no patch was verified"
        yield f"{name} is empty: {why}"
        return
    words = ["patch", "-p1", *(["-d", written.folder] if written.folder else [])]
    command = shlex.join(words) + ("" if is_stream(path) else f" < {shlex.quote(name)}")
    yield f"{name} holds {counted(len(written.held), 'verified patch')}; to apply: {command}"
