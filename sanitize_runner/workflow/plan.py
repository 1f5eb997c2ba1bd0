"""Which passes the settings ask for, and which of them the first pass makes worthless."""

from dataclasses import replace

from sanitize_runner.model.findings import Finding
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.vocabulary import FATAL_KINDS, TOOLS, Tool
from sanitize_runner.runner.build import Variant
from sanitize_runner.toolchain.sanitizer import Flag, Sanitizer
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.passes import Outcome
from sanitize_runner.workflow.target import Target

_COMPARED_BUILDS: tuple[Variant, ...] = ("optimised", "unoptimised", "debug")
#: After these the data is not what the program meant, and initcheck would only say so again.
_LEAVES_DATA_UNWRITTEN = {"bad-launch-config", "wrong-architecture", "bad-copy", "out-of-memory"}


def chosen_tools(target: Target, settings: Settings, flags: list[Flag]) -> list[Tool]:
    named = {*settings.tool, *(value for name, value in flags if name == "tool")}
    if "all" in named or (not named and (target.sources or settings.thorough)):
        return list(TOOLS)
    return [tool for tool in TOOLS if tool in named] or ["memcheck"]


def first_passes(
    target: Target, sanitizer: Sanitizer, tool: Tool, settings: Settings
) -> list[Pass]:
    """One for each build and repeat."""
    # Where a fault may be excused, it must not be able to hide one that is not.
    may_excuse = settings.baseline or settings.suppress or settings.fail_on == "never"
    keep_going = settings.keep_going or bool(may_excuse)
    needs_a_kernel = not (settings.assume_kernels or settings.allow_no_cuda)
    first = Pass(
        tool,
        tool,
        leak_check=target.is_plain_cuda,
        keep_going=keep_going,
        lists_launches=needs_a_kernel and "dump-kernel-launches" in sanitizer.options,
        may_end_early=settings.fail_fast or (bool(target.sources) and not keep_going),
    )
    builds = _COMPARED_BUILDS if settings.compare_builds else _COMPARED_BUILDS[:1]
    plans = []
    for build in builds if target.sources else [None]:
        for repeat in range(1, settings.repeat + 1) if settings.repeat > 1 else [None]:
            label = tool + (f", {build} build" if settings.compare_builds else "")
            label += f", run {repeat} of {settings.repeat}" if repeat else ""
            plans.append(replace(first, label=label, build=build, repeat=repeat))
    return plans


def with_tool(first: Pass, tool: Tool) -> Pass:
    label = first.label.replace(first.tool, tool)
    return replace(first, label=label, tool=tool, lists_launches=False)


def is_worth_running(tool: Tool, first: Outcome, shown: list[Finding]) -> bool:
    """A tool is left out only where the gate fails or is incomplete without it."""
    if first.used_no_cuda or {each.reason for each in first.gaps} - {"failing-exit"}:
        return False
    if first.plan.keep_going:
        return True
    if any(finding.kind in FATAL_KINDS for finding in shown):
        return False
    causes = {finding.diagnosis.cause for finding in shown}
    return tool != "initcheck" or causes.isdisjoint(_LEAVES_DATA_UNWRITTEN)
