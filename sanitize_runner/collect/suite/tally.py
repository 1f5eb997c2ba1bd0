"""What the workers of one tool have done, and from that the one pass that the report shows."""

from dataclasses import dataclass, field, replace

from sanitize_runner.aggregate.aggregator import LogTotals
from sanitize_runner.aggregate.sites import Sites
from sanitize_runner.collect.ending import Ending, was_killed
from sanitize_runner.collect.pass_result import Part, PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.options import ProgramOptions
from sanitize_runner.model.recording import Recording
from sanitize_runner.model.report import Gap, new_id
from sanitize_runner.model.wording import counted
from sanitize_runner.process.supervise import Exit

_MAX_NAMED = 5


@dataclass(frozen=True)
class Front:
    """How the user's pytest went."""

    command: list[str]
    ended: Exit
    output_tail: str
    tests: list[str]
    #: Whether our failures of tests are all that its exit code tells of.
    has_failed_for_us: bool


@dataclass(eq=False)
class Tally:
    plan: Pass
    id: str = field(default_factory=new_id)
    tests: set[str] = field(default_factory=set)
    parts: list[Part] = field(default_factory=list)
    #: Each with the test at which it ended, unless that was after its last.
    workers: list[tuple[PassResult, str | None]] = field(default_factory=list)

    def result(self, front: Front, program: ProgramOptions) -> PassResult:
        workers = [worker for worker, _ in self.workers]
        busy = [each for each in workers if not _made_no_cuda_call(each)]
        totals, counts = self._totals(busy), [each.launches for each in busy]
        launches = sum(filter(None, counts)) or (None if None in counts else 0)
        recordings = [each.recording for each in busy if each.recording]
        is_filtered = any(each.is_filtered for each in workers)
        ended = front.ended
        code = program.expected_exits[0] if front.has_failed_for_us else ended.code
        cut_short = ended.reason or (
            "killed" if was_killed(ended, exit_is_a_signal=False) else None
        )
        ending = Ending(
            self.plan, program, totals, code, front.output_tail, cut_short, launches, is_filtered
        )
        gaps = [*self._gaps_of_workers(), *self._tests_left(front.tests)]
        if gaps:  # they say why no kernel was seen
            ending = replace(ending, totals=replace(totals, gaps=()), launches=None)
        gaps = [each for each in gaps if each.reason != cut_short] + ending.gaps()
        of_a_worker = replace(self.plan, label=f"{self.plan.label}, one process", purpose="tests")
        return PassResult(
            id=self.id,
            plan=self.plan,
            command=front.command,
            log=workers[0].log if workers else None,
            options=workers[0].options if workers else {},
            is_filtered=is_filtered,
            sites=Sites(),
            totals=totals,
            ended=ended,
            output_tail=front.output_tail,
            gaps=tuple(each.model_copy(update={"run": self.id}) for each in gaps),
            used_no_cuda=ending.used_no_cuda,
            flooded=None,
            recording=Recording.joined(recordings) if len(recordings) == len(busy) else None,
            launches=launches,
            parts=tuple(self.parts),
            workers=tuple(replace(each, plan=of_a_worker) for each in workers),
        )

    def _totals(self, busy: list[PassResult]) -> LogTotals:
        """One worker may well have had no test that uses the GPU."""
        each = [worker.totals for worker in busy]
        reported = [one.reported_errors for one in each if one.reported_errors is not None]
        return LogTotals(
            gaps=() if busy else (gap("no-cuda-call"),),
            reported_errors=sum(reported) if reported else None,
            unprinted_errors=sum(one.unprinted_errors for one in each),
            listed_launches=sum(one.listed_launches for one in each),
            checked_launches=sum(one.checked_launches for one in each),
            has_leak_summary=any(one.has_leak_summary for one in each),
            runs=1,
            tool=self.plan.tool,
        )

    def _gaps_of_workers(self) -> list[Gap]:
        gaps = []
        for worker, test in self.workers:
            reasons = {each.reason for each in worker.gaps} - {"no-cuda-call"}
            if test and "context-ended" in reasons:
                reasons.discard("crashed")  # as PyTorch does when it next frees a tensor
            for each in worker.gaps:
                if test and each.reason == "context-ended":
                    message = f"A fault ended the CUDA context in {test}, and cut it short."
                    gaps.append(each.model_copy(update={"message": message}))
                elif each.reason in reasons:
                    gaps.append(each)
        return gaps

    def _tests_left(self, collected: list[str]) -> list[Gap]:
        if not (left := [test for test in collected if test not in self.tests]):
            return []
        message = f"{len(left):,} of {counted(len(collected), 'test')} did not run."
        names = "\n".join(left[:_MAX_NAMED] + ["…"] * (len(left) > _MAX_NAMED))
        return [gap("tests-left", message=message, detail=names)]


def _made_no_cuda_call(worker: PassResult) -> bool:
    return any(each.reason == "no-cuda-call" for each in worker.gaps)
