"""Takes in one log, saved or live: feeds its records to the sites, and judges how whole it is."""

from collections import Counter
from dataclasses import dataclass, field

from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.records import Assertion, Banner, Batch, Complaint, Event, Record
from sanitize_runner.model.report import Gap, Run
from sanitize_runner.model.vocabulary import FATAL_KINDS, STATUS_KINDS, GapReason
from sanitize_runner.model.wording import clipped, counted
from sanitize_runner.triage.folding import Folder
from sanitize_runner.triage.ledger import Ledger
from sanitize_runner.triage.sites import MAX_SITES_PER_KIND, Origin, Site, Sites

#: Records with no room left, after which reading on is a waste of time.
_MAX_DROPPED = 20_000
_MAX_QUOTES = 5


@dataclass
class _Stream:
    origin: Origin
    folder: Folder
    ledger: Ledger = field(default_factory=Ledger)
    endings: dict[GapReason | None, Record] = field(default_factory=dict)


class Intake:
    def __init__(self, sites: Sites, run: Run) -> None:
        self.sites = sites
        self._run = run
        self._streams: dict[int, _Stream] = {}
        self._quotes: dict[GapReason, list[str]] = {}
        self._reasons: Counter[GapReason] = Counter()
        self._crashes: list[tuple[Record, Origin, Site | None]] = []
        self._complaint: Complaint | None = None
        self._dropped_before = sites.dropped
        self._has_seen_a_fault = False
        self.errors = 0
        self.listed_launches = 0
        #: Those that no kernel filter left out.
        self.launches = 0
        self.has_crashed = False

    def add(self, batch: Batch) -> None:
        if (stream := self._streams.get(batch.stream)) is None:
            origin = Origin(self._run.id, batch.rank)
            stream = self._streams[batch.stream] = _Stream(origin, Folder(self.sites, origin))
        for event in batch.events:
            if isinstance(event, Record) and (kind := event.message.kind) not in STATUS_KINDS:
                stream.folder.add(event)
                self.errors += (count := event.count)
                stream.ledger.printed += count
                stream.ledger.printed_leaks += kind == "leak"
            else:
                self._add_other(stream, event)

    @property
    def is_full(self) -> bool:
        return self.sites.dropped - self._dropped_before > _MAX_DROPPED

    @property
    def fault(self) -> Site | None:
        """The latest fault that stopped a kernel, in a run that is still going."""
        return next((s.folder.fault for s in self._streams.values() if s.folder.fault), None)

    @property
    def records_of_this_launch(self) -> int:
        """How often the launch that made the latest fault has been reported, at any site."""
        if not (fault := self.fault) or not fault.message.device_stack:
            return 0
        return sum(
            site.evidence.count
            for site in self.sites.all()
            if site.message.kind in FATAL_KINDS
            and site.message.host_stack == fault.message.host_stack
        )

    def _add_other(self, stream: _Stream, event: Event) -> None:
        if isinstance(event, Record):
            self._add_status(stream, event)
        elif isinstance(event, Assertion):
            self.sites.note_assertion(self._run.id, event)
        elif isinstance(event, Complaint):
            self._complaint = event
        elif isinstance(event, Banner):
            self._end_run(stream)
            stream.ledger.open(event)
        elif stream.ledger.add(event):
            self._end_run(stream)

    def _add_status(self, stream: _Stream, record: Record) -> None:
        message = record.message
        is_launch = message.headline.startswith("Launch #")
        self.listed_launches += is_launch
        self.launches += is_launch and "filtered" not in message.problem
        is_counted = is_launch or message.kind in ("unknown", "tool-error")
        stream.ledger.printed += is_counted and stream.ledger.open_runs > 0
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
        folder, endings = stream.folder, stream.endings
        culprit = folder.blame_for_ending()
        if folder.context_is_dead:
            self._note("context-ended")
        if "no-cuda-call" in endings:  # the sanitizer calls this a crash too, and wrongly
            self._note("no-cuda-call", endings["no-cuda-call"].message.headline)
        elif "crashed" in endings:
            self._crashes = [*self._crashes[-99:], (endings["crashed"], stream.origin, culprit)]
        elif "failing-exit" in endings:
            if not folder.context_is_dead:  # that says all there is to say
                self._note("failing-exit")
            if culprit:
                culprit.lead_to(endings["failing-exit"].message)
        self._has_seen_a_fault |= folder.fault is not None
        stream.folder, stream.endings = Folder(self.sites, stream.origin), {}

    def finish(self, *, crash_is_the_programs: bool = True) -> list[Gap]:
        """Fill in the run's totals, and give the reasons why the log is not a complete check."""
        for stream in self._streams.values():
            self._end_run(stream)
        for record, origin, culprit in self._crashes if crash_is_the_programs else ():
            self._note("crashed")
            if culprit:
                culprit.lead_to(record.message)
            else:
                Folder(self.sites, origin).add(record)
        ledgers = [stream.ledger for stream in self._streams.values()]
        totals = [each.reported_errors for each in ledgers if each.reported_errors is not None]
        self._run.reported_errors = sum(totals) if totals else None
        self._run.unprinted_errors = sum(ledger.unprinted for ledger in ledgers)
        self._run.launches = self.launches or None
        summaries = {summary for ledger in ledgers for summary in ledger.summaries}
        self._run.leak_check |= "leaks" in summaries
        if "hazards" in summaries and "errors" not in summaries:
            self._run.tool = "racecheck"
        self._note_what_the_ledgers_show(ledgers)
        return [self._gap(reason) for reason in self._reasons]

    def _note_what_the_ledgers_show(self, ledgers: list[Ledger]) -> None:
        tools = {tool for ledger in ledgers for tool in ledger.tools}
        if self.sites.dropped > self._dropped_before:
            limit = f"over {MAX_SITES_PER_KIND:,} distinct sites of one kind"
            self._note("over-limit", f"The log has {limit}; the rest were left out")
        if self._run.unprinted_errors:
            self._note("unprinted-errors")
        # A sanitizer that never got going prints no summary, and nothing is missing.
        has_given_up = {"no-cuda-call", "tool-error", "crashed"} & self._reasons.keys()
        if any(ledger.is_cut for ledger in ledgers) and not has_given_up:
            self._note("cut-log")
        if "xml" in tools:
            self._note("unproven", "An XML report does not say whether the run ended well")
        elif "cuda-memcheck" in tools and not self._has_seen_device_code():
            self._note("unproven", "cuda-memcheck reports 0 errors on GPUs that it cannot see")
        if not self._reasons and not tools:
            self._note("no-sanitizer-output")
        elif self._complaint and self._complaint.tells_of_a_fault and not self._has_seen_a_fault:
            self._note("unreported-fault", self._complaint.line)

    def _has_seen_device_code(self) -> bool:
        return any(
            site.message.device_stack and any(each.run == self._run.id for each in site.origins)
            for site in self.sites.all()
        )

    def _gap(self, reason: GapReason) -> Gap:
        message, detail = "", "\n".join(self._quotes[reason]) or None
        if reason == "unprinted-errors":
            errors = counted(self._run.unprinted_errors, "error")
            message = f"The sanitizer counted {errors} that the log does not show."
        elif reason == "unknown-message":
            message = f"We cannot classify {counted(self._reasons[reason], 'message')} in the log."
        elif reason == "no-sanitizer-output" and self._complaint:
            detail = self._complaint.line
            message = (
                "There is no sanitizer output in this file, but the program reported an error. "
                + self._complaint.meaning
            )
        return gap(reason, message=message, detail=detail, run=self._run.id)
