"""Says truthfully how a pass ended: the log's gaps, read beside the exit of the process."""

import signal
from dataclasses import dataclass
from itertools import pairwise

from sanitize_runner.aggregate.aggregator import LogTotals
from sanitize_runner.aggregate.sites import Sites
from sanitize_runner.collect.plan import Pass
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.logs.flaws import trouble_in
from sanitize_runner.model.options import ProgramOptions
from sanitize_runner.model.report import Gap
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.process.supervise import Exit

# For a target that dies of a signal, compute-sanitizer exits with the signal's number.
_SENT_FROM_OUTSIDE = {signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGPIPE, signal.SIGTERM}
_OF_A_CRASH = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
_EXPLAINED_BY_A_CUT = {"failing-exit", "cut-log", "no-cuda-call", "no-sanitizer-output"}


def was_killed(ended: Exit, *, exit_is_a_signal: bool) -> bool:
    if ended.code < 0:
        return -ended.code not in _OF_A_CRASH
    return exit_is_a_signal and ended.code in _SENT_FROM_OUTSIDE


def may_have_died_unseen(sites: Sites, flags: list[str]) -> bool:
    """A dead context shows in the next call's error, unless the flags hide that."""
    given = set(pairwise(flags))
    hides_errors = ("--report-api-errors", "no") in given or "--suppressions" in flags
    goes_on = ("--destroy-on-device-error", "kernel") in given
    fatal = {site.message.kind for site in sites.all() if site.message.is_fatal}
    return hides_errors and bool(fatal - {"invalid-access"} if goes_on else fatal)


@dataclass(frozen=True)
class Ending:
    plan: Pass
    program: ProgramOptions
    totals: LogTotals
    exit_code: int
    output_tail: str
    #: Why the program did not reach its own end.
    cut_short: GapReason | None
    launches: int | None
    is_filtered: bool

    @property
    def used_no_cuda(self) -> bool:
        """And was allowed not to."""
        is_allowed = self.program.allow_no_cuda and not self.cut_short
        return is_allowed and any(each.reason == "no-cuda-call" for each in self.totals.gaps)

    def gaps(self) -> list[Gap]:
        # Whether the tool can see is for the self-test to say.
        logged = [each for each in self.totals.gaps if each.reason != "unproven"]
        if self.cut_short:
            unexplained = (each for each in logged if each.reason not in _EXPLAINED_BY_A_CUT)
            return [gap(self.cut_short), *unexplained]
        if self.exit_code < 0:  # the sanitizer has died with its target, and its log does not say
            message = f"The run crashed with {signal.Signals(-self.exit_code).name} before its end."
            unexplained = (e for e in logged if e.reason not in {*_EXPLAINED_BY_A_CUT, "crashed"})
            return [gap("crashed", message=message), *unexplained]
        if any(each.reason == "no-sanitizer-output" for each in logged):
            detail = self.output_tail.strip()[-500:] or None
            message = f"The sanitizer wrote no log, and ended with exit code {self.exit_code}."
            return [gap("tool-error", message=message, detail=detail, trouble=trouble_in(detail))]
        return self._gaps_of_a_natural_end(logged)

    def _gaps_of_a_natural_end(self, logged: list[Gap]) -> list[Gap]:
        allowed = {"failing-exit", "no-cuda-call"} if self.used_no_cuda else {"failing-exit"}
        gaps = [each for each in logged if each.reason not in allowed]
        is_explained = any(g.reason in ("no-cuda-call", "crashed", "context-ended") for g in gaps)
        if self.exit_code not in self.program.expected_exits and not is_explained:
            message = (
                f"The program ended with exit code {self.exit_code}, so it may have stopped short."
            )
            gaps.append(gap("failing-exit", message=message))
        if self.plan.needs_a_kernel and self.launches == 0 and not gaps:
            gaps.append(self._no_kernel())
        return gaps

    def _no_kernel(self) -> Gap:
        if not self.is_filtered:
            return gap("no-kernel")
        unmatched = {
            "message": "No launch passed the kernel filter, so no device code was checked.",
            "remedy": "Check the spelling of `--kernel`, and that this input reaches the kernel.",
        }
        return gap("no-kernel").model_copy(update=unmatched)
