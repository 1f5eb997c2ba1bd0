"""All that is known about one fault: from the log, from the recorder and from the source."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sanitize_runner.aggregate.sites import error_of
from sanitize_runner.faults.grouping import Fault
from sanitize_runner.faults.own_frames import OwnFrames
from sanitize_runner.knowledge.libraries import is_python
from sanitize_runner.knowledge.torch_operations import Operation, operation_behind
from sanitize_runner.model.measured import Measured
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.records import Allocation, Message, Stack
from sanitize_runner.replay.buffers import Buffers
from sanitize_runner.replay.events import Access, Allocate, Free, HostCall, Launch, Line, Transfer
from sanitize_runner.replay.host import HostRun, WholeRun, run_host, run_whole
from sanitize_runner.replay.kernel import KernelReplay, KernelRun
from sanitize_runner.replay.matching import ON_CHIP, Logged, Match, Matcher, strength
from sanitize_runner.replay.memory import Region
from sanitize_runner.sources.forms import Function, Span
from sanitize_runner.sources.program import Program, program_of

_MAX_FRAMES = 12
_MAX_THREADS = 6
_MAX_SUSPECTS = 24
_LIBRARY = re.compile(r"libcu(?:blas|dnn|fft|rand|solver|sparse)")
_LAUNCH_CALL = re.compile(r"cu(?:da)?Launch|cu(?:Library|Kernel|Module)Get|cudaGetKernel")


@dataclass
class Case:
    fault: Fault
    stacks: OwnFrames
    #: Who allocated the buffers that the fault's records name, where a leak record tells.
    allocators: dict[Allocation, Stack]
    measured: Measured = field(default_factory=Measured)
    #: Those of the check that bear on what it finds, where we made it ourselves.
    options: Mapping[str, str] = field(default_factory=dict)
    may_replay: bool = True

    @property
    def message(self) -> Message:
        return self.fault.message

    @cached_property
    def callers(self) -> Stack:
        return self.stacks.own_callers(self.message)

    @cached_property
    def failed_allocation(self) -> Message | None:
        """An allocation that failed earlier in the same stream."""
        earlier = self.fault.lead.failed_before
        return (
            earlier.message
            if earlier and re.search("[Aa]lloc", earlier.message.api or "")
            else None
        )

    @property
    def is_in_python(self) -> bool:
        """Whether the code to edit is Python, where advice for C++ is of no use."""
        where = self.fault.where
        if where and where.file:
            return is_python(where) or where.file.startswith("<")
        is_native = where is not None and where.module is not None and where.function is not None
        return not is_native and any(map(is_python, self.message.host_stack))

    @cached_property
    def torch_operation(self) -> Operation | None:
        """The one whose own assertion failed."""
        message = self.message
        if message.kind != "device-assert" or self.stacks.own(message.device_stack):
            return None
        launched_by = message.host_stack if message.is_at_launch else ()
        line = self.own_line
        return operation_behind(self.fault.assertion, launched_by, line.text if line else "")

    def is_error(self, names: str, api: str = "") -> bool:
        error = error_of(self.message)
        is_named = error is not None and error.name.removeprefix("cudaError") in names.split()
        return is_named and re.match(api, self.message.api or "") is not None

    # The source

    def lines(self, stack: Stack) -> list[Line]:
        """The user's frames whose source is at hand, innermost first."""
        found = ((self.stacks.tree.find(f.file, f.line), f.line) for f in self.stacks.own(stack))
        return [Line(source, line) for source, line in found if source and line][:_MAX_FRAMES]

    def span_of(self, line: Line) -> Span:
        return Span(line.source, *line.source.span(line.number))

    def innermost_line(self, stack: Stack) -> Span | None:
        lines = self.lines(stack)
        return self.span_of(lines[0]) if lines else None

    def written_at(self, span: Span | None, word: str) -> Span | None:
        """The span, unless that word of it comes from a macro's definition."""
        return span and (self.program.in_a_macro(span, word) or span)

    @property
    def own_line(self) -> Span | None:
        """The line that the finding is placed on."""
        return self.innermost_line((self.fault.where,)) if self.fault.where else None

    @cached_property
    def device_lines(self) -> list[Line]:
        where = self.fault.where
        return self.lines((where,) if self.message.race and where else self.message.device_stack)

    @cached_property
    def _host_lines(self) -> list[Line]:
        launch = self.measured.launch
        lines = self.lines(self.callers) or self.lines(launch.stack if launch else ())
        return [each for each in lines if not each.source.is_python]

    @cached_property
    def program(self) -> Program:
        lines = (*reversed(self._host_lines), *reversed(self.device_lines))
        return program_of(self.stacks.tree, (each.source for each in lines if self.may_replay))

    @cached_property
    def host(self) -> HostRun:
        functions = (self.program.function_at(*line) for line in self._host_lines)
        stubs = [function is not None and function.is_kernel for function in functions]
        lines = [line for line, is_stub in zip(self._host_lines, stubs, strict=True) if not is_stub]
        return run_host(self.program, lines, lambda call: self._is_the_call(call, bool(lines)))

    @property
    def whole_host(self) -> WholeRun:
        """From `main` to its end: what the program would have done after the fault, too."""
        return run_whole(self.program)

    def whole_twin_of(self, region: Region) -> Allocate | None:
        """The allocation of this region, as the whole run made it."""
        made = self.host.allocation_of(region)
        return self.whole_host.twin_of(made) if made else None

    @property
    def call_at(self) -> Span | None:
        """The host's call, or its whole line where the replay did not get there."""
        return self.host.call.span if self.host.call else self.innermost_line(self.callers)

    def _is_the_call(self, call: HostCall, is_placed: bool) -> bool:
        api = self.message.api
        if self.message.kind == "leak":
            return is_placed and isinstance(call, Allocate)
        if api and not _LAUNCH_CALL.match(api):
            return is_placed and call.name == api
        if isinstance(call, Launch):
            return is_placed or call.name == simple_name(self.kernel_name)
        return is_placed and not isinstance(call, Allocate | Free | Transfer)

    @cached_property
    def kernel_name(self) -> str:
        if not self.message.race:
            return self.stacks.kernel(self.message) or ""
        logged, function = self.message.race[0].frame.function or "", self._outermost_function
        return function.name if function and function.name != simple_name(logged) else logged

    @cached_property
    def _outermost_function(self) -> Function | None:
        """A race's record has no stack, so a helper stands for the one kernel that calls it."""
        logged = self.program.function_at(*self.device_lines[-1]) if self.device_lines else None
        if not (logged and self.message.race) or logged.is_kernel:
            return logged
        kernels = (f for each in self.program.functions.values() for f in each if f.is_kernel)
        callers = [
            each for each in kernels if re.search(rf"\b{re.escape(logged.name)}\b", each.span.text)
        ]
        return callers[0] if len(callers) == 1 else logged

    @property
    def is_in_a_library(self) -> bool:
        """A binary's kernels have no lines whoever wrote them, so there the host's call tells."""
        frames, call = self.stacks.own(self.message.device_stack), self.host.call
        if any(each.line for each in frames):
            return False
        is_through_one = any(_LIBRARY.search(each.module or "") for each in self.message.host_stack)
        is_a_call = call is not None and not isinstance(call, Launch) and "Launch" not in call.name
        return not frames or is_through_one or is_a_call

    @property
    def lacks_its_line(self) -> bool:
        """A bad access in a kernel whose source the launch leads to. `-lineinfo` can fail too."""
        message = self.message
        if message.kind != "invalid-access" or any(each.line for each in message.device_stack):
            return False
        call = self.host.call
        return isinstance(call, Launch) and call.name == simple_name(self.kernel_name)

    @cached_property
    def buffers(self) -> Buffers:
        return Buffers(self.host, self.measured, self.lines)

    @cached_property
    def kernel(self) -> KernelRun | None:
        return self.replay_kernel()

    def replay_kernel(self, *, is_wary: bool = False) -> KernelRun | None:
        if not (self.device_lines or self.lacks_its_line):
            return None
        logged = self._outermost_function
        replay = KernelReplay(self.host, self.buffers, self.measured.launch, is_wary=is_wary)
        call = self.host.call
        if call and "Graph" in call.name:  # the launch was captured earlier
            name = simple_name(self.kernel_name)
            call = next((each for each in self.host.all(Launch)[::-1] if each.name == name), None)
        return replay.run(call, logged, self.kernel_name)

    @property
    def rests_on_a_guess(self) -> bool:
        """The build decides an `#if` in the faulting function, or in its launcher."""
        lines = (*self.device_lines, *self._host_lines[:1])
        functions = (self.program.function_at(*line) for line in lines)
        return any(map(self.program.is_in_doubt, filter(None, functions)))

    # The replay

    @property
    def steps(self) -> int:
        """Of the replays that were asked for so far."""
        host, kernel = vars(self).get("host"), vars(self).get("kernel")
        return (host.steps if host else 0) + (self.host.machine.steps if kernel else 0)

    @cached_property
    def suspects(self) -> list[Access]:
        """The accesses on the faulting line that are of the logged kind. With no line, all."""
        alike, lines = self._alike, self.device_lines
        on_the_line = [each for each in alike if not lines or each.context.follows(lines[:1])]
        return ([a for a in on_the_line if a.context.follows(lines)] or on_the_line)[:_MAX_SUSPECTS]

    @cached_property
    def _alike(self) -> list[Access]:
        kind, space = self.message.access, self.message.space

        def is_alike(access: Access) -> bool:
            where = access.pointer.region.space
            logged_as = where.removeprefix("dynamic-") if where in ON_CHIP else "global"
            is_of_its_kind = kind is None or access.kind in (kind, "atomic")
            return is_of_its_kind and (logged_as == space or where == "unknown")

        return list(filter(is_alike, self.kernel.accesses)) if self.kernel else []

    @cached_property
    def logged(self) -> list[Logged]:
        """A sample of the threads: those with the lowest addresses, and others spread over all."""
        evidence = self.fault.evidence
        lowest = [(each.block, each.thread, each.lowest) for each in evidence.reaches.values()]
        hits = sorted((hit[:3] for hit in evidence.hits), key=lambda hit: hit[2] or 0)
        sample = [*sorted(lowest, key=lambda hit: hit[2])[:3], *hits[:: -max(1, len(hits) // 3)]]
        whole = (
            Logged(b, t, address) for b, t, address in sample if b and t and address is not None
        )
        dump = self.measured.thread
        dumped = [
            Logged(b, t, a)
            for b, t, a in hits
            if dump and a and (b, t) == (dump.block, dump.thread) and b and t
        ]
        return list(dict.fromkeys([*dumped[:1], *whole]))[:_MAX_THREADS]

    @cached_property
    def matches(self) -> list[Match]:
        """The accesses that give the logged addresses best. As a rule there is one."""
        if not (self.kernel and self.logged):
            return []
        matcher = Matcher(
            self.kernel,
            self.logged,
            self.message.size or 1,
            {each: self._regions_for(each) for each in self.fault.evidence.reaches if each},
            self.measured.thread,
            self.message.kind == "invalid-access" and self.message.flaw != "misaligned",
        )
        found = list(filter(None, map(matcher.best, self.suspects)))
        if not found:  # the optimiser can move an access to the line that uses its value
            others = (each for each in self._alike[:_MAX_SUSPECTS] if each not in self.suspects)
            found = [each for each in map(matcher.best, others) if each and each.is_exact]
        if not (self.device_lines or self._is_all_placed):  # data can account for any address
            found = [each for each in found if each.is_exact]
        best = max(map(strength, found), default=None)
        return [each for each in found if strength(each) == best]

    @property
    def _is_all_placed(self) -> bool:
        """Every access of the logged kind is a suspect, and has a buffer that was measured."""
        is_placed = all(each.pointer.region.measured for each in self._alike)
        return is_placed and len(self._alike) <= _MAX_SUSPECTS

    def _regions_for(self, allocation: Allocation) -> tuple[Region, ...]:
        buffer = self.measured.buffer_at(allocation.base)
        stack = buffer.allocated_by if buffer else self.allocators.get(allocation, ())
        return self.buffers.made_by(stack, allocation.size)

    @property
    def match(self) -> Match | None:
        """Of several that fit alike, the one whose index went through the most data."""
        return max(self.matches, key=lambda m: len(m.access.pointer.offset.loads), default=None)

    @property
    def is_ambiguous(self) -> bool:
        return len({each.region for each in self.matches}) > 1
