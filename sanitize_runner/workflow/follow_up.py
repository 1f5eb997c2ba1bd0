"""Extra passes after a fault, each of which answers one question that the first left open."""

import os
import time
from dataclasses import replace

from sanitize_runner.logs.asan import host_crash_in
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.report import Run
from sanitize_runner.model.vocabulary import FATAL_KINDS
from sanitize_runner.runner.transcript import Transcript
from sanitize_runner.triage.findings import triage
from sanitize_runner.triage.sites import Sites
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.passes import Outcome
from sanitize_runner.workflow.subject import Subject

_MAX_PASSES_FOR_HIDDEN_FAULTS = 3
# CUDA maps memory where AddressSanitizer keeps a gap, and the driver leaks on purpose.
_ASAN_OPTIONS = "protect_shadow_gap=0:detect_leaks=0:handle_abort=1"


class FollowUp:
    def __init__(self, subject: Subject, first: Outcome) -> None:
        self._subject = subject
        self._first = first
        self._tree = subject.runner.tree
        self._time_limit = 10 + 4 * (first.run.seconds or 0)
        self._plan = Pass(
            "", build=first.plan.build, may_end_early=True, time_limit=self._time_limit
        )
        self._flooding: list[str] = []
        self._census: Sites | None = None

    def findings(self) -> list[Finding]:
        """Those of the first pass, made more exact, and those that were hidden behind them."""
        if self._subject.compiler:
            self._locate_host_crash()
        findings = self._triage(self._first)
        if not any(finding.kind in FATAL_KINDS for finding in findings):
            return findings
        later = [] if self._first.plan.keep_going else self._look_past_the_fault()
        findings = self._gather(later)
        if not (compiler := self._subject.compiler):
            return findings
        if any(f.accesses and f.accesses.buffer_size and not f.allocated_at for f in findings):
            self._list_allocations()
            findings = self._gather(later)
        if not compiler.is_always_debug and any(map(self._needs_confirming, findings)):
            findings = self._confirm_lines(findings)
        return findings

    def _triage(self, outcome: Outcome) -> list[Finding]:
        return triage(outcome.sites, self._tree, self._census).findings

    def _look_past_the_fault(self) -> list[Outcome]:
        outcomes = [self._first]
        for _ in range(_MAX_PASSES_FOR_HIDDEN_FAULTS):
            if (site := outcomes[-1].flooded) and site.message.device_stack:
                self._flooding.append(simple_name(site.message.device_stack[-1].function or ""))
            plan = replace(
                self._plan,
                label="memcheck again, going on past the fault",
                purpose="hidden-faults",
                keep_going=True,
                skipped_kernels=tuple(self._flooding),
            )
            outcomes += self._subject.run([plan])
            if not outcomes[-1].flooded or self._subject.runner.stop.reason:
                break
        return outcomes[1:]

    def _gather(self, later: list[Outcome]) -> list[Finding]:
        findings = {finding.id: finding for finding in self._triage(self._first)}
        for outcome in later:
            for finding in self._triage(outcome):
                # A kernel that was left out still runs, and what it breaks is old news.
                is_skipped = simple_name(finding.kernel or "") in outcome.plan.skipped_kernels
                is_own_fault = finding.kind in FATAL_KINDS or finding.diagnosis.cause not in (
                    "unknown",
                    "host-crash",
                )
                is_echo = any(_hits_same_buffer(finding, known) for known in findings.values())
                if finding.id not in findings and is_own_fault and not (is_skipped or is_echo):
                    finding.after_earlier_fault = True
                    finding.count_is_lower_bound = outcome.flooded is not None
                    findings[finding.id] = finding
        return list(findings.values())

    def _list_allocations(self) -> None:
        plan = replace(
            self._plan,
            label="listing the allocations",
            purpose="allocation-sites",
            build="never-free",
            leak_check=True,
        )
        for outcome in self._subject.run([plan]):
            self._census = outcome.sites

    def _needs_confirming(self, finding: Finding) -> bool:
        is_flooding = simple_name(finding.kernel or "") in self._flooding
        return finding.kind == "invalid-access" and not is_flooding

    def _confirm_lines(self, findings: list[Finding]) -> list[Finding]:
        plan = replace(
            self._plan,
            label="memcheck of a -G build, to confirm the line",
            purpose="confirm-lines",
            build="debug",
            keep_going=True,
            skipped_kernels=tuple(self._flooding),
        )
        for outcome in self._subject.run([plan]):
            exact = self._triage(outcome)
            unconfirmed = [f for f in findings if f.id not in {each.id for each in exact}]
            unclaimed = [f for f in exact if f.id not in {each.id for each in findings}]
            for finding in filter(self._needs_confirming, unconfirmed):
                twins = [other for other in unclaimed if _is_same_access(finding, other)]
                if len(twins) == 1:
                    findings[findings.index(finding)] = _moved(finding, twins[0])
                    unclaimed.remove(twins[0])
                elif outcome.run.complete and not twins:
                    finding.notes.append("A `-G` build does not show this; optimised code does.")
        return findings

    def _locate_host_crash(self) -> None:
        crashes = [s for s in self._first.sites.all() if s.message.kind == "target-failure"]
        subject, label = self._subject, "running a build with AddressSanitizer"
        if not crashes or subject.runner.stop.reason:
            return
        if not (program := subject.program("host-checked")):
            return
        subject.runner.progress.say(label)
        transcript, deadline = Transcript(keep=1 << 16), time.monotonic() + self._time_limit
        options = f"{_ASAN_OPTIONS}:{os.environ.get('ASAN_OPTIONS', '')}"
        ended = subject.runner.supervise(
            program,
            transcript,
            lambda: subject.runner.stop.reason or time.monotonic() > deadline,
            variables={"ASAN_OPTIONS": options},
        )
        subject.runs.append(
            Run(
                purpose="host-crash",
                label=label,
                build="host-checked",
                command=["env", f"ASAN_OPTIONS={options}", *program],
                exit_code=ended.code,
                seconds=ended.seconds,
                output_tail=transcript.tail[:4096],
            )
        )
        if crash := host_crash_in(transcript.tail):
            crashes[0].message.problem, crashes[0].message.host_stack = crash


def _hits_same_buffer(first: Finding, second: Finding) -> bool:
    """Threads that outlive a kernel's first fault run into the same short buffer further on."""
    ours, theirs = first.accesses, second.accesses
    return (
        ours is not None
        and theirs is not None
        and (first.kernel, first.launched_at) == (second.kernel, second.launched_at)
        and (ours.space, ours.buffer_size) == (theirs.space, theirs.buffer_size)
    )


def _is_same_access(first: Finding, second: Finding) -> bool:
    kinds = {(f.accesses.access, f.accesses.lowest_offset) for f in (first, second) if f.accesses}
    return _hits_same_buffer(first, second) and len(kinds) == 1


def _moved(finding: Finding, exact: Finding) -> Finding:
    line = finding.location.line if finding.location else None
    note = f"The optimised build put this on line {line}; the line here is from a `-G` build."
    kept = {"count", "count_is_lower_bound", "consequences", "runs", "after_earlier_fault"}
    return exact.model_copy(
        update={
            **{name: getattr(finding, name) for name in kept},
            "allocated_at": exact.allocated_at or finding.allocated_at,
            "notes": [*exact.notes, *([note] if line else [])],
        }
    )
