"""One pass as a plan, and the passes that the options ask for."""

from dataclasses import dataclass, replace
from pathlib import Path

from sanitize_runner.collect.compiler import Variant
from sanitize_runner.collect.target import Target
from sanitize_runner.model.options import ScheduleOptions
from sanitize_runner.model.report import Purpose
from sanitize_runner.model.vocabulary import TOOLS, Tool
from sanitize_runner.toolchain.sanitizer import Flag

_COMPARED_BUILDS: tuple[Variant, ...] = ("optimised", "unoptimised", "debug")


@dataclass(frozen=True)
class Pass:
    label: str
    tool: Tool = "memcheck"
    purpose: Purpose = "check"
    build: Variant | None = None
    repeat: int | None = None
    #: How many times the same check is made.
    repeats: int = 1
    leak_check: bool = False
    keep_going: bool = False
    needs_a_kernel: bool = False
    #: The sanitizer's own, slow listing, for where there is no recorder.
    lists_launches: bool = False
    core_dump: Path | None = None
    #: Whether we may end the target once its fault is clear.
    may_end_early: bool = False
    skipped_kernels: tuple[str, ...] = ()
    time_limit: float | None = None
    #: Any error of this program fails the check, so the first few hundred settle it.
    prints_little: bool = False

    def with_tool(self, tool: Tool) -> "Pass":
        label = self.label.replace(self.tool, tool)
        return replace(self, label=label, tool=tool, lists_launches=False, prints_little=False)


def chosen_tools(target: Target, options: ScheduleOptions, flags: list[Flag]) -> tuple[Tool, ...]:
    named = {*options.tools, *(value for name, value in flags if name == "tool")}
    if "all" in named or (not named and (target.sources or options.thorough)):
        return TOOLS
    return tuple(tool for tool in TOOLS if tool in named) or ("memcheck",)


def is_one_memcheck(first_tool: Tool, options: ScheduleOptions) -> bool:
    """Only such a first pass is followed by passes of other builds."""
    return first_tool == "memcheck" and options.repeat == 1 and not options.compare_builds


def likely_builds(first_tool: Tool, options: ScheduleOptions) -> tuple[Variant, ...]:
    """After the first. Most sources are brought to us for a bad access, whose line -G confirms."""
    if options.compare_builds:
        return _COMPARED_BUILDS[1:]
    return ("debug",) if is_one_memcheck(first_tool, options) else ()


def first_passes(
    target: Target, tool: Tool, options: ScheduleOptions, *, may_list_launches: bool
) -> list[Pass]:
    """One for each build and repeat."""
    is_quiet = target.is_plain_cuda and not (target.sources or target.may_give_noise)
    first = Pass(
        tool,
        tool,
        repeats=options.repeat,
        leak_check=target.is_plain_cuda,
        keep_going=options.keep_going,
        prints_little=tool == "memcheck" and is_quiet and options.fails_on_warnings,
        needs_a_kernel=options.needs_a_kernel,
        lists_launches=options.needs_a_kernel and may_list_launches,
        may_end_early=options.fail_fast or (bool(target.sources) and not options.keep_going),
    )
    builds = _COMPARED_BUILDS if options.compare_builds else _COMPARED_BUILDS[:1]
    plans = []
    for build in builds if target.sources else [None]:
        for repeat in range(1, options.repeat + 1) if options.repeat > 1 else [None]:
            label = tool + (f", {build} build" if options.compare_builds else "")
            label += f", run {repeat} of {options.repeat}" if repeat else ""
            plans.append(replace(first, label=label, build=build, repeat=repeat))
    return plans
