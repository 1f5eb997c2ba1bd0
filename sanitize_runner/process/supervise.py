"""Runs one command to its end, or ends it with all that it started."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.errors import InputError, reason
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.transcript import Transcript
from sanitize_runner.process.tree import MARK, end_tree, ended_with_us

_TICK_SECONDS = 0.02


class Streams(NamedTuple):
    """Our descriptors that the child reads from and is echoed to."""

    stdin: int | None = subprocess.DEVNULL
    stdout: int | None = None
    stderr: int | None = None


class Exit(NamedTuple):
    code: int
    seconds: float
    #: Why we ended it, if we did.
    reason: GapReason | None


def supervise(
    command: list[str],
    *,
    variables: Mapping[str, str],
    transcript: Transcript,
    stop: Stop,
    reason_to_end: Callable[[], GapReason | None] = lambda: None,
    streams: Streams = Streams(),  # noqa: B008 (immutable)
    folder: Path | None = None,
) -> Exit:
    mark, started, why = os.urandom(8).hex(), time.monotonic(), None
    with ended_with_us(mark):
        moved = {"PWD": str(folder)} if folder else {}
        environment = {**os.environ, **variables, **moved, MARK: mark}
        child = _start(command, environment, transcript, streams, folder)
        try:
            while not why and not _has_exited(child, _TICK_SECONDS):
                why = stop.reason or reason_to_end()
        finally:
            # A signal to the whole group can take the sanitizer and leave its target on the GPU.
            if child.returncode is None or child.returncode < 0:
                end_tree(mark, partial(_has_exited, child))
                child.kill()
                child.wait()
    seconds = round(time.monotonic() - started, 2)
    if not transcript.finish(lambda: stop.reason):
        why = why or stop.reason  # the rest of its output may have told of a fault
    return Exit(child.returncode, seconds, why)


def _start(
    command: list[str],
    variables: Mapping[str, str],
    transcript: Transcript,
    streams: Streams,
    folder: Path | None,
) -> subprocess.Popen[bytes]:
    """The child stays in our process group: only there may it read from the terminal."""
    stdout, stderr = transcript.open(streams.stdout), transcript.open(streams.stderr)
    try:
        return subprocess.Popen(
            command,
            stdin=streams.stdin,
            stdout=stdout,
            stderr=stderr,
            env=variables,
            cwd=folder,
            close_fds=False,  # MPI launchers and make hand descriptors down; ours never inherit
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {reason(error)}.") from error
    finally:
        os.close(stdout)
        os.close(stderr)


def _has_exited(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None
