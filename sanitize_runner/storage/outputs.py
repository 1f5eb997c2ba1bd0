"""Owns the output files: placeholders, `-`, early checks, and writing whole or not at all."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sanitize_runner.errors import InputError, reason
from sanitize_runner.formats.ci_commands import Escape, defused, in_json, in_markup, in_text
from sanitize_runner.formats.registry import FORMATS
from sanitize_runner.model.names import file_name
from sanitize_runner.model.report import Report
from sanitize_runner.storage.precious import what_a_patch_would_replace, what_would_be_lost

STDOUT = Path("-")
_STDIN = Path("/dev/stdin")
_DESCRIPTOR = re.compile(r"/dev/(?:stderr|fd/)|/proc/self/fd/")


def filled_in(pattern: str, values: Mapping[str, object]) -> Path:
    def value(found: re.Match[str]) -> str:
        if found[1] not in values:
            known = ", ".join(f"{{{name}}}" for name in values)
            raise InputError(f"{pattern} has the placeholder {found[0]}; there are {known}.")
        return file_name(str(values[found[1]]))

    return Path(re.sub(r"\{(\w+)\}", value, pattern))


@dataclass
class Outputs:
    #: By the name of the option.
    paths: dict[str, Path]
    external_css: bool = False

    @property
    def takes_stdout(self) -> bool:
        return any(is_stdout(path) for path in self.paths.values())

    def check(self, inputs: Iterable[Path]) -> None:
        """Refuse now what would fail or do harm after the long work."""
        if sum(map(is_stdout, self.paths.values())) > 1:
            raise InputError("Only one output can go to stdout.")
        if self.external_css and self.paths.get("html", STDOUT) == STDOUT:
            raise InputError("--external-css needs --html with a file name.")
        taken = {_identity(_STDIN if p == STDOUT else p): "one of the inputs" for p in inputs}
        for name, path in self._files().items():
            if owner := taken.get(_identity(path)):
                raise InputError(f"--{name} {path} would replace {owner}.")
            _check_replaceable(name, path)
            taken[_identity(path)] = f"the --{name} output"
            _check_writable(path)

    def _files(self) -> dict[str, Path]:
        files = {name: path for name, path in self.paths.items() if not is_stream(path)}
        if self.external_css:
            files["external-css"] = self.paths["html"].with_suffix(".css")
        return files

    def write(self, report: Report) -> None:
        """Each is tried, whatever becomes of the others."""
        failures = []
        for name, path in self.paths.items():
            try:
                self._write(name, path, report)
            except InputError as error:
                failures.append(str(error))
        if failures:
            raise InputError("\n".join(failures))

    def _write(self, name: str, path: Path, report: Report) -> None:
        if name == "history":
            from sanitize_runner.storage import history

            write(path, history.line_for(report), in_json, append=True)
        elif name == "patch":
            _write_patch(path, report)
        elif name == "html" and self.external_css:
            from sanitize_runner.formats import html

            self.write_page(partial(html.render, report))
        else:
            _, render, escape = FORMATS[name]
            write(path, render(report), escape, append=_is_job_summary(path))

    def write_page(self, render: Callable[..., str]) -> None:
        from sanitize_runner.formats.page import stylesheet

        sheet = self._files().get("external-css")
        if sheet:
            write(sheet, stylesheet(), in_text)
        write(self.paths["html"], render(stylesheet_name=sheet.name if sheet else None), in_markup)


def write(path: Path, text: str, escape: Escape, *, append: bool = False) -> None:
    if is_stream(path):  # it may end in a CI job's log
        text = defused(text, escape)
    _put(path, text.encode(), append=append)


def _write_patch(path: Path, report: Report) -> None:
    """An escape would break a diff, so one that needs any goes to a file or nowhere."""
    from sanitize_runner.formats import offers, patch_file

    content = patch_file.of(report).content
    if not is_stream(path):
        _check_replaceable("patch", path)  # again, since the program may have made the file
    elif not offers.is_inert(content.decode(errors="replace")):
        raise InputError(
            f"Cannot write the patch to {path}: it holds text that a terminal or a CI service "
            "would obey. Give --patch a file name."
        )
    _put(path, content)


def _put(path: Path, content: bytes, *, append: bool = False) -> None:
    try:
        if is_stdout(path):
            write_to_stdout(content)
        elif is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            put = _append if append else _replace
            put(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {reason(error)}.") from error


def write_to_stdout(text: str | bytes) -> None:
    """A reader that has seen enough, such as `head`, is no failure."""
    with suppress(BrokenPipeError), open(1, "wb", closefd=False) as stdout:
        stdout.write(text.encode() if isinstance(text, str) else text)


def _append(path: Path, line: bytes) -> None:
    """Safe against other writers, and against one that died in the middle of a line."""
    with path.open("a+b", buffering=0) as file:
        with suppress(OSError):  # some network file systems have no locks; one write still holds
            fcntl.flock(file, fcntl.LOCK_EX)
        end = file.seek(0, os.SEEK_END)
        is_mid_line = end and os.pread(file.fileno(), 1, end - 1) != b"\n"
        data = b"\n" + line if is_mid_line else line
        while data:
            data = data[file.write(data) :]


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{os.urandom(6).hex()}.part")
    try:
        draft.write_bytes(content)
        with suppress(OSError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_job_summary(path: Path) -> bool:
    return str(path) == os.environ.get("GITHUB_STEP_SUMMARY")


def is_stdout(path: Path) -> bool:
    return path in (STDOUT, Path("/dev/stdout"))


def is_stream(path: Path) -> bool:
    with suppress(OSError):
        is_descriptor = is_stdout(path) or _DESCRIPTOR.match(str(path)) is not None
        return is_descriptor or path.is_char_device() or path.is_fifo()
    return False


def _identity(path: Path) -> object:
    """The same for every name of one file."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _check_replaceable(name: str, path: Path) -> None:
    if name == "patch":
        loss = what_a_patch_would_replace(path)
    else:
        loss = None if _is_job_summary(path) else what_would_be_lost(path)
    if loss:
        raise InputError(f"--{name} {path} would replace {loss}. Give it a name of its own.")


def _check_writable(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {reason(error)}.") from error
