"""What others than the sanitizer say in one log. It stands in where the sanitizer says nothing."""

import re
from dataclasses import replace

from sanitize_runner.aggregate.sites import Reporter, Site, Sites, error_of
from sanitize_runner.knowledge.libraries import is_python, is_pytorchs
from sanitize_runner.model.records import Complaint, Invocation, Record, Stack, Testimony, Traceback

_PLAIN_COMMAND = re.compile(r"[\w ./\\=:+,@-]{1,300}")


class Hearsay:
    def __init__(self) -> None:
        self.complaint: Complaint | None = None
        self._faults, self._echoes = Sites(), Sites()
        self._traceback: Stack = ()
        self._words: tuple[str, ...] = ()

    def add(self, event: Complaint | Testimony | Traceback | Invocation) -> None:
        if isinstance(event, Testimony):
            sites = self._echoes if event.is_echo else self._faults
            if site := sites.site_for(event.record):
                site.evidence.add([event.record.hit, *event.repeats])
        elif isinstance(event, Complaint):
            self.complaint = event
        elif isinstance(event, Traceback):
            self._traceback = self._traceback or event.stack
        elif len(event.words) > len(self._words) and _PLAIN_COMMAND.fullmatch(
            " ".join(event.words)
        ):
            self._words = event.words

    @property
    def sites(self) -> list[Site]:
        return self._faults.all() or self._echoes.all()[:1]

    @property
    def word_of_a_fault(self) -> str | None:
        """A line that tells of a fault which ends a program's use of the GPU."""
        for site in self.sites:
            if site.message.is_fatal or ((error := error_of(site.message)) and error.sticky):
                return site.sample.partition("\n")[0]
        return self.complaint.line if self.complaint and self.complaint.tells_of_a_fault else None

    @property
    def command(self) -> str | None:
        """The one that ran, as far as the text shows."""
        frames = (frame for site in self.sites for frame in site.message.device_stack)
        is_a_script = self._words == ("python",) or any(
            is_pytorchs(f) or is_python(f) for f in frames
        )
        if is_a_script and not self._words[1:]:
            return "python SCRIPT"
        return " ".join(self._words) or None

    def testify(self, sites: Sites, reporter: Reporter) -> None:
        for told in self.sites:
            message = replace(told.message, host_stack=told.message.host_stack or self._traceback)
            if site := sites.site_for(Record(message, told.sample)):
                site.evidence.merge(told.evidence)
                site.first_run = site.first_run or reporter.run
                site.reporters.add(reporter)
