"""Takes in one log, saved or live: feeds its records to the sites, and judges how whole it is."""

from collections import Counter
from dataclasses import dataclass, field

from sanitize_runner.aggregate.follow_on import FollowOnSorter
from sanitize_runner.aggregate.hearsay import Hearsay
from sanitize_runner.aggregate.sites import MAX_SITES_PER_KIND, Reporter, Site, Sites
from sanitize_runner.aggregate.summary_counts import SummaryCounts
from sanitize_runner.knowledge.gaps import gap, gap_of_a_paste
from sanitize_runner.logs.flaws import trouble_in
from sanitize_runner.model.records import Assertion, Banner, Batch, Event, Flood, Record, Summary
from sanitize_runner.model.report import Gap
from sanitize_runner.model.vocabulary import STATUS_KINDS, GapReason, Kind, Tool, tool_that_finds
from sanitize_runner.model.wording import clipped, counted

#: Records with no room left, after which reading on is a waste of time.
_MAX_DROPPED = 20_000
_MAX_QUOTES = 5


@dataclass
class _Stream:
    reporter: Reporter
    sorter: FollowOnSorter
    counts: SummaryCounts = field(default_factory=SummaryCounts)
    endings: dict[GapReason | None, Record] = field(default_factory=dict)


@dataclass(frozen=True)
class LogTotals:
    """What a finished log says of itself. With no gaps it is a complete check."""

    gaps: tuple[Gap, ...]
    reported_errors: int | None
    unprinted_errors: int
    #: The launches that it lists, and those of them that no kernel filter left out.
    listed_launches: int
    checked_launches: int
    has_leak_summary: bool
    #: How many runs of the sanitizer it holds.
    runs: int
    #: Null where the log does not show it.
    tool: Tool | None


class Aggregator:
    """`run` is the id of the pass or the log."""

    def __init__(self, sites: Sites, run: str) -> None:
        self.sites = sites
        self._run = run
        self._streams: dict[int, _Stream] = {}
        self._quotes: dict[GapReason, list[str]] = {}
        self._reasons: Counter[GapReason] = Counter()
        self._crashes: list[tuple[Record, Reporter, Site | None]] = []
        self._hearsay = Hearsay()
        self._dropped_before = sites.dropped
        self._has_seen_a_fault = False
        #: Of the records on device code, which tell the tool. Any tool reports a failed call.
        self._device_kinds: set[Kind] = set()
        self.errors = 0
        self._listed_launches = 0
        self.checked_launches = 0
        self.has_crashed = False

    def add(self, batch: Batch) -> None:
        if (stream := self._streams.get(batch.stream)) is None:
            reporter = Reporter(self._run, batch.rank)
            stream = self._streams[batch.stream] = _Stream(
                reporter, FollowOnSorter(self.sites, reporter)
            )
        for event in batch.events:
            if isinstance(event, Record) and (kind := event.message.kind) not in STATUS_KINDS:
                stream.sorter.add(event)
                if event.message.device_stack:
                    self._device_kinds.add(kind)
                self.errors += 1
                stream.counts.printed += 1
                stream.counts.printed_leaks += kind == "leak"
            else:
                self._add_other(stream, event)

    @property
    def is_full(self) -> bool:
        return self.sites.dropped - self._dropped_before > _MAX_DROPPED

    @property
    def fault(self) -> Site | None:
        """The latest fault that stopped a kernel, in a run that is still going."""
        return next((s.sorter.fault for s in self._streams.values() if s.sorter.fault), None)

    @property
    def records_of_this_launch(self) -> int:
        """How often the launch that made the latest fault has been reported, at any site."""
        if not (fault := self.fault) or not fault.message.device_stack:
            return 0
        return sum(
            site.evidence.count
            for site in self.sites.all()
            if site.message.is_fatal and site.message.host_stack == fault.message.host_stack
        )

    def _add_flood(self, stream: _Stream, flood: Flood) -> None:
        stream.sorter.add_flood(flood)
        self._device_kinds |= {message.kind for message, _, _ in flood.runs if message.device_stack}
        self.errors += flood.size
        stream.counts.printed += flood.size

    def _add_other(self, stream: _Stream, event: Event) -> None:
        if isinstance(event, Record):
            self._add_status(stream, event)
        elif isinstance(event, Flood):
            self._add_flood(stream, event)
        elif isinstance(event, Assertion):
            self.sites.note_assertion(self._run, event)
        elif isinstance(event, Banner):
            self._end_run(stream)
            stream.counts.open(event)
        elif not isinstance(event, Summary):
            self._hearsay.add(event)
        elif stream.counts.add(event):
            self._end_run(stream)

    def _add_status(self, stream: _Stream, record: Record) -> None:
        message = record.message
        if message.launch:
            self._listed_launches += 1
        if message.launch == "checked":
            self.checked_launches += 1
        is_counted = message.launch or message.kind in ("unknown", "tool-error")
        if is_counted and stream.counts.open_runs:
            stream.counts.printed += 1
        if message.kind == "target-failure":
            stream.endings[message.gap] = record
            self.has_crashed |= message.gap == "crashed"
        elif message.gap:
            self._note(message.gap, record.text if message.kind == "unknown" else message.headline)

    def _note(self, reason: GapReason, quote: str = "") -> None:
        self._reasons[reason] += 1
        quotes, quote = self._quotes.setdefault(reason, []), clipped(quote.rstrip("= \n"), 1000)
        if quote and quote not in quotes and len(quotes) < _MAX_QUOTES:
            quotes.append(quote)

    def _end_run(self, stream: _Stream) -> None:
        sorter, endings = stream.sorter, stream.endings
        culprit = sorter.cause_of_ending()
        if sorter.context_is_dead:
            self._note("context-ended")
        if "no-cuda-call" in endings:  # the sanitizer calls this a crash too, and wrongly
            self._note("no-cuda-call", endings["no-cuda-call"].message.headline)
        elif "crashed" in endings:
            self._crashes = [*self._crashes[-99:], (endings["crashed"], stream.reporter, culprit)]
        elif "failing-exit" in endings:
            if not sorter.context_is_dead:  # that says all there is to say
                self._note("failing-exit")
            if culprit:
                culprit.lead_to(endings["failing-exit"].message)
        self._has_seen_a_fault |= sorter.fault is not None
        stream.sorter, stream.endings = FollowOnSorter(self.sites, stream.reporter), {}

    def finish(self, *, crash_is_the_programs: bool = True) -> LogTotals:
        for stream in self._streams.values():
            self._end_run(stream)
        for record, reporter, culprit in self._crashes if crash_is_the_programs else ():
            self._note("crashed")
            if culprit:
                culprit.lead_to(record.message)
            else:
                FollowOnSorter(self.sites, reporter).add(record)
        all_counts = [stream.counts for stream in self._streams.values()]
        totals = [each.reported_errors for each in all_counts if each.reported_errors is not None]
        unprinted = sum(counts.unprinted for counts in all_counts)
        summaries = {summary for counts in all_counts for summary in counts.summaries}
        self._note_what_is_missing(all_counts, unprinted)
        return LogTotals(
            gaps=tuple(self._gap(reason, unprinted) for reason in self._reasons),
            reported_errors=sum(totals) if totals else None,
            unprinted_errors=unprinted,
            listed_launches=self._listed_launches,
            checked_launches=self.checked_launches,
            has_leak_summary="leaks" in summaries,
            runs=sum(counts.runs for counts in all_counts),
            tool=self._tool(summaries),
        )

    def _tool(self, summaries: set[str]) -> Tool | None:
        if "hazards" in summaries:
            return None if "errors" in summaries else "racecheck"
        tools = set(map(tool_that_finds, self._device_kinds))
        if "leaks" in summaries:
            tools.add("memcheck")
        return tools.pop() if len(tools) == 1 else None

    def _note_what_is_missing(self, all_counts: list[SummaryCounts], unprinted: int) -> None:
        tools = {tool for counts in all_counts for tool in counts.tools}
        if self.sites.dropped > self._dropped_before:
            limit = f"over {MAX_SITES_PER_KIND:,} distinct sites of one kind"
            self._note("over-limit", f"The log has {limit}; the rest were left out")
        if unprinted:
            self._note("unprinted-errors")
        # A sanitizer that never got going prints no summary, and nothing is missing.
        has_given_up = {"no-cuda-call", "tool-error", "crashed"} & self._reasons.keys()
        if any(counts.is_cut for counts in all_counts) and not has_given_up:
            self._note("cut-log")
        if "xml" in tools and "no-sanitizer-output" not in self._reasons:
            self._note("unproven", "An XML report does not say whether the run ended well")
        elif "cuda-memcheck" in tools and not self._device_kinds:
            self._note("unproven", "cuda-memcheck reports 0 errors on GPUs that it cannot see")
        if not self._reasons and not tools:
            self._note("no-sanitizer-output")
            self._hearsay.testify(self.sites, Reporter(self._run, None))
        elif line := self._hearsay.word_of_a_fault:
            if self._has_seen_a_fault:  # the program got its error, so the context did not go on
                self._note("context-ended")
            else:
                self._note("unreported-fault", line)

    def _gap(self, reason: GapReason, unprinted: int) -> Gap:
        message, detail = "", "\n".join(self._quotes[reason]) or None
        if reason == "unprinted-errors":
            errors = counted(unprinted, "error")
            message = f"The sanitizer counted {errors} that the log does not show."
        elif reason == "unknown-message":
            message = f"We cannot classify {counted(self._reasons[reason], 'message')} in the log."
        elif reason == "no-sanitizer-output" and not detail:
            told = self._hearsay
            complaint = None if told.sites else told.complaint
            return gap_of_a_paste(self._run, complaint, told.command)
        trouble = trouble_in(detail) if reason == "tool-error" else None
        return gap(reason, message=message, detail=detail, run=self._run, trouble=trouble)
