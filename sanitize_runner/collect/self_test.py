"""Tests, with a planted fault, whether a tool can see on this GPU and driver."""

import hashlib
import os
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

from platformdirs import user_cache_path

from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.pass_runner import PassRunner, script
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.recorder_session import RecorderSession
from sanitize_runner.collect.workspace import PREFIX
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.knowledge.strictness import is_sanitizers_variable
from sanitize_runner.logs.flaws import trouble_in
from sanitize_runner.model.report import Gap
from sanitize_runner.model.vocabulary import Tool, tool_that_finds
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.turns import first_or_after
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import find_driver
from sanitize_runner.toolchain.sanitizer import Sanitizer
from sanitize_runner.version import __version__

_SECONDS = 120


def has_seen_device_code(result: PassResult) -> bool:
    return any(
        site.message.device_stack and tool_that_finds(site.message.kind) == result.plan.tool
        for site in result.sites.all()
    )


def has_passed(sanitizer: Sanitizer, tool: Tool) -> bool:
    with suppress(OSError):
        receipt = _receipt(sanitizer, tool)
        return receipt is not None and receipt.exists()
    return False


def run_once(sanitizer: Sanitizer, tool: Tool, stop: Stop) -> Gap | None:
    """Of the jobs that start together, one makes the test and the others wait for its receipt."""
    receipt = _receipt(sanitizer, tool)
    with first_or_after(receipt.with_suffix(".lock"), stop) if receipt else nullcontext():
        return None if has_passed(sanitizer, tool) else run(sanitizer, tool, stop)


def run(sanitizer: Sanitizer, tool: Tool, stop: Stop) -> Gap | None:
    """Nothing where the tool saw the fault. Only that answer is remembered."""
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder:
        plan = Pass("self-test", tool, time_limit=_SECONDS)
        runner = PassRunner(sanitizer, Path(folder), stop)
        result = runner.run(plan, [*script("planted_fault.py"), tool])
    if has_seen_device_code(result):
        with suppress(OSError):  # a cache that cannot be written only costs time
            if receipt := _receipt(sanitizer, tool):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
        return None
    if stop.reason:
        return gap(stop.reason)
    said = [each.detail or each.message for each in result.gaps] + [result.output_tail]
    detail = "\n".join(filter(None, said)).strip()[:1000] or None
    return gap(
        "blind-sanitizer",
        message=f"{sanitizer.name} {sanitizer.version} missed a fault that we "
        "planted on this GPU, so its silence proves nothing.",
        detail=detail,
        trouble=trouble_in(detail),
    )


def try_the_recorder(sanitizer: Sanitizer, stop: Stop) -> str | None:
    """What is wrong with it, if anything."""
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder:
        recorder = RecorderSession(Path(folder), SourceTree())
        runner = PassRunner(sanitizer, Path(folder), stop, recorder=recorder)
        plan = Pass("self-test", time_limit=_SECONDS)
        recording = runner.run(plan, [*script("planted_fault.py"), plan.tool]).recording
    if not (recording and recording.launch_counts):
        return " ".join(recorder.notes) or "it saw no launch"
    return None if recording.arguments else "it sees launches, but not their arguments"


def _receipt(sanitizer: Sanitizer, tool: Tool) -> Path | None:
    """An empty file whose name is the whole set-up. None where we cannot tell set-ups apart."""
    driver = find_driver()
    if not driver or not driver.gpus:
        return None
    path = sanitizer.path.resolve()
    setup = (
        (__version__, tool, path, path.stat().st_mtime_ns, sanitizer.version),
        (driver, os.environ.get("CUDA_VISIBLE_DEVICES"), os.uname().release),
        sorted(item for item in os.environ.items() if is_sanitizers_variable(item[0])),
    )
    name = hashlib.sha256(ascii(setup).encode()).hexdigest()[:32]
    return user_cache_path("sanitize-runner") / name
