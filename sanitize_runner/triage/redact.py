"""Takes source text, arguments and program output out of a report, for others to read."""

from collections.abc import Iterator

from pydantic import BaseModel

from sanitize_runner.knowledge.topics import topics
from sanitize_runner.model.findings import Diagnosis, Finding, Location
from sanitize_runner.model.report import Build, CompilerDiagnostic, Gap, Report, Run


def redact(report: Report) -> None:
    report.redacted = True
    report.command = []
    for part in _parts(report):
        match part:
            case Location():
                part.source = None
            case Diagnosis():  # its sentences quote code, always in backticks
                topic = topics("causes")[part.cause]
                part.summary = topic.meaning if "`" in part.summary else part.summary
                part.fix = topic.advice if "`" in part.fix else part.fix
                part.evidence = [fact for fact in part.evidence if "`" not in fact]
            case Finding():  # program output can be glued to a record's lines
                part.samples = []
            case Run():
                part.command, part.output_tail = [], ""
            case Build():
                part.command = []
            case CompilerDiagnostic():
                part.message = "(redacted)"
            case Gap():
                part.detail = None


def _parts(value: object) -> Iterator[BaseModel]:
    if isinstance(value, BaseModel):
        yield value
        value = [field for _, field in value]
    if isinstance(value, list):
        for item in value:
            yield from _parts(item)
