"""Proves, with a planted fault, that a tool can see on this GPU and driver."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.report import Gap
from sanitize_runner.model.vocabulary import Tool, tool_that_finds
from sanitize_runner.runner.stop import Stop
from sanitize_runner.toolchain.gpu import find_driver
from sanitize_runner.toolchain.sanitizer import Sanitizer
from sanitize_runner.version import __version__
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.passes import Outcome, PassRunner, script

_SECONDS = 120


def has_seen_device_code(outcome: Outcome) -> bool:
    return any(
        site.message.device_stack and tool_that_finds(site.message.kind) == outcome.plan.tool
        for site in outcome.sites.all()
    )


def is_proven(sanitizer: Sanitizer, tool: Tool) -> bool:
    with suppress(OSError):
        receipt = _receipt(sanitizer, tool)
        return receipt is not None and receipt.exists()
    return False


def prove(sanitizer: Sanitizer, tool: Tool, stop: Stop) -> Gap | None:
    """Nothing where the tool saw the fault. Only that answer is remembered."""
    with tempfile.TemporaryDirectory(prefix="sanitize-runner-") as folder:
        plan = Pass("self-test", tool, time_limit=_SECONDS)
        runner = PassRunner(sanitizer, Path(folder), stop)
        outcome = runner.run(plan, [*script("planted_fault.py"), tool])
    if has_seen_device_code(outcome):
        with suppress(OSError):  # a cache that cannot be written only costs time
            if receipt := _receipt(sanitizer, tool):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
        return None
    if stop.reason:
        return gap(stop.reason)
    said = [each.detail or each.message for each in outcome.gaps] + [outcome.run.output_tail]
    return gap(
        "blind-sanitizer",
        message=f"{sanitizer.name} {sanitizer.version} missed a fault that we "
        "planted on this GPU, so its silence proves nothing.",
        detail="\n".join(filter(None, said)).strip()[:1000] or None,
    )


def _receipt(sanitizer: Sanitizer, tool: Tool) -> Path | None:
    """An empty file whose name is the whole set-up. None where we cannot tell set-ups apart."""
    driver = find_driver()
    if not driver or not driver.gpus:
        return None
    path = sanitizer.path.resolve()
    setup = (
        (__version__, tool, path, path.stat().st_mtime_ns, sanitizer.version),
        (driver, os.environ.get("CUDA_VISIBLE_DEVICES"), os.uname().release),
    )
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(cache, "sanitize-runner", hashlib.sha256(ascii(setup).encode()).hexdigest()[:32])
