"""Within one stream, decides for each record: a fault of its own, or the echo of an earlier one."""

from itertools import dropwhile

from sanitize_runner.aggregate.noise import false_alarm_in, is_a_librarys_call
from sanitize_runner.aggregate.sites import Reporter, Site, Sites, error_of
from sanitize_runner.knowledge.libraries import is_cuda_itself
from sanitize_runner.model.records import Flood, Hit, Message, Record, Stack

_REPEATS_LAST_ERROR = {"cudaGetLastError", "cudaPeekAtLastError"}
_RUNTIME = 2
_MAX_HELD = 16
_MAX_REMEMBERED = 4096


class FollowOnSorter:
    """Lives for one run of the sanitizer."""

    def __init__(self, sites: Sites, reporter: Reporter) -> None:
        self._sites = sites
        self._reporter = reporter
        self._known: dict[Message, Site] = {}
        #: The driver reports first, and the runtime call that it served comes next.
        self._held: list[Record] = []
        self._failed_call: Site | None = None
        self.fault: Site | None = None
        self.context_is_dead = False

    def add(self, record: Record) -> None:
        kind = record.message.kind
        if kind == "api-error":
            self._add_api_error(record)
            return
        if self._held:
            self.release()
        if kind == "leak":
            self._add_leak(record)
        elif (site := self._count(record)) and record.message.is_fatal:
            self.fault = site
            # No option keeps the context alive after an assertion, whether or not a call says so.
            self.context_is_dead |= kind == "device-assert"

    def add_flood(self, flood: Flood) -> None:
        self.release()
        for message, text, hits in flood.runs:
            site = self._known.get(message) or self._meet(Record(message, text, thread=hits[0][1]))
            self._credit(site, message, hits)
            if site and message.is_fatal:
                self.fault = site

    def release(self) -> None:
        """No runtime call followed the held driver errors, so they stand by themselves."""
        held, self._held = self._held, []
        if held:
            self._settle(held[-1], held[:-1])

    def cause_of_ending(self) -> Site | None:
        """The fault that explains a crash or a failing exit."""
        self.release()
        failed = self._failed_call
        return self.fault or (failed if failed and not failed.noise else None)

    def _add_leak(self, record: Record) -> None:
        self._sites.note_allocation(self._reporter.run, record)
        if self.context_is_dead and self.fault:
            self.fault.lead_to(record.message)
        else:
            self._count(record)

    def _add_api_error(self, record: Record) -> None:
        message = record.message
        if self._held and (
            len(self._held) >= _MAX_HELD or not _is_same_call(self._held[-1].message, message)
        ):
            self.release()
        if false_alarm_in(message):  # no other error may hang under it
            self._count(record)
        elif _layer(message) < _RUNTIME:
            self._held.append(record)
        else:
            held, self._held = self._held, []
            self._settle(record, held)

    def _settle(self, record: Record, echoes: list[Record]) -> None:
        message, error = record.message, error_of(record.message)
        is_sticky = error.sticky if error else message.flaw == "sticky"
        if is_sticky and self.fault:
            site: Site | None = self.fault
            echoes = [*echoes, record]
        elif self._failed_call and _echoes(self._failed_call, message):
            site, echoes = self._failed_call, [*echoes, record]
        else:
            site = self._failed_call = self._count(record)
        if is_sticky:
            self.fault, self.context_is_dead = site, True
        if site:
            for echo in echoes:
                site.lead_to(echo.message)

    def _count(self, record: Record) -> Site | None:
        site = self._known.get(record.message) or self._meet(record)
        self._credit(site, record.message, [record.hit])
        if site:
            site.bytes_in_all += record.message.size or 0
        return site

    def _credit(self, site: Site | None, message: Message, hits: list[Hit]) -> None:
        if site is None:
            self._sites.dropped += len(hits)
        elif message.launch_moment == site.message.launch_moment:
            site.evidence.add(hits)
        else:  # another launch has other arguments, which would not explain these addresses
            site.evidence.count += len(hits)

    def _meet(self, record: Record) -> Site | None:
        site = self._sites.site_for(record)
        if site is None:
            return None
        if not site.reporters:
            site.first_run = self._reporter.run
            failed = self._failed_call
            site.failed_before = failed if failed and not failed.noise else None
            site.after_earlier_fault = self.fault is not None and not self.context_is_dead
            if self.fault and self.fault.message.host_stack == record.message.host_stack:
                site.after_earlier_fault = self.fault.after_earlier_fault  # the same launch
        site.reporters.add(self._reporter)
        if len(self._known) > _MAX_REMEMBERED:
            self._known.clear()
        if record.thread:  # only such records share their message
            self._known[record.message] = site
        return site


def _echoes(earlier: Site, later: Message) -> bool:
    if later.code is None:  # some logs have the driver's remark after the call, with no stack
        return not later.host_stack and later.severity == "error"
    if earlier.noise and not is_a_librarys_call(later):
        return False  # the user's own error must not vanish with a library's
    return later.api in _REPEATS_LAST_ERROR and later.code == earlier.message.code


def _is_same_call(last: Message, message: Message) -> bool:
    """A call is reported by the driver's log, then by its API, then by the runtime."""
    is_further_remark = last.code is None and message.problem != last.problem
    is_next_layer = _layer(message) > _layer(last) or is_further_remark
    return is_next_layer and last.code in (None, message.code) and _caller(last) == _caller(message)


def _layer(message: Message) -> int:
    if message.code is None:
        return 0
    return _RUNTIME if (message.api or "cuda").startswith("cuda") else 1


def _caller(message: Message) -> Stack:
    return tuple(dropwhile(lambda f: is_cuda_itself(f) or not f.function, message.host_stack))
