"""Takes source text, arguments, values and program output out of a report."""

import re
from typing import Any

from pydantic import BaseModel

from sanitize_runner.knowledge.topics import topic
from sanitize_runner.model.circumstances import Buffer, Launch, Neighbour
from sanitize_runner.model.findings import Diagnosis, Finding
from sanitize_runner.model.location import Location
from sanitize_runner.model.report import Build, CompilerDiagnostic, Environment, Gap, Report, Run

#: A sentence quotes code between backticks.
_CODE = re.compile("`")
#: Where the program's calls were measured, any number may be an argument's value.
_CODE_OR_VALUE = re.compile(r"[`\d]")


def redacted(report: Report) -> Report:
    copy: Report = _without_secrets(report)
    return copy


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    if not isinstance(value, BaseModel):
        return value
    fields = {name: _without_secrets(field) for name, field in value}
    return value.model_copy(update=fields | _replacements(value))


def _replacements(part: BaseModel) -> dict[str, object]:
    match part:
        case Report():
            return {"redacted": True, "command": []}
        case Location():
            return {"source": None}
        case Finding():  # program output can be glued to a record's lines
            quoting: dict[str, object] = {"samples": [], "patch": None, "alternatives": []}
            return quoting | {"values": None, "diagnosis": _plain_diagnosis(part)}
        case Launch():
            return {"arguments": []}
        case Buffer():
            return {"name": None, "passed_as": None, "element_type": None}
        case Neighbour():
            return {"name": None}
        case Run():
            return {"command": [], "output_tail": ""}
        case Build():
            return {"command": []}
        case Environment():
            return {"variables": {n: v for n, v in part.variables.items() if "_FLAGS" not in n}}
        case CompilerDiagnostic():
            return {"message": "(redacted)"}
        case Gap():
            return {"detail": None}
    return {}


def _plain_diagnosis(finding: Finding) -> Diagnosis:
    is_measured = finding.launch or finding.buffer or finding.values or finding.api
    secret = _CODE_OR_VALUE if is_measured else _CODE
    diagnosis: Diagnosis = _without_secrets(finding.diagnosis)
    textbook = topic("causes", diagnosis.cause)
    return diagnosis.model_copy(
        update={
            "summary": textbook.meaning if secret.search(diagnosis.summary) else diagnosis.summary,
            "fix": textbook.advice if secret.search(diagnosis.fix) else diagnosis.fix,
            "evidence": [fact for fact in diagnosis.evidence if not secret.search(fact)],
            "caret": None,
            "rivals": [],
        }
    )
