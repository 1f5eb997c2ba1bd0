"""SARIF 2.1.0, within what GitHub code scanning accepts."""

import json
import posixpath
import re
from base64 import b64encode
from codecs import BOM_UTF8
from urllib.parse import quote

from sanitize_runner.diffs import Replacement, replacements_in
from sanitize_runner.formats import offers, phrases
from sanitize_runner.knowledge.topics import topic
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.location import Location
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MAX_RESULTS = 5000  # GitHub keeps no more
Json = dict[str, object]


def render(report: Report) -> str:
    """Findings that were set aside are left out, since GitHub ignores `suppressions`."""
    findings = report.findings[:_MAX_RESULTS]
    kinds = sorted({finding.kind for finding in findings})
    run = {
        "tool": {
            "driver": {
                "name": "sanitize-runner",
                "semanticVersion": report.tool_version,
                "rules": [_rule(kind) for kind in kinds],
            }
        },
        "invocations": [
            {
                # A fault that ends the context is a result, not a failure of the tool.
                "executionSuccessful": report.gate == "fail" or not report.gaps,
                "toolExecutionNotifications": [
                    {
                        "level": "warning" if report.gate == "fail" else "error",
                        "message": _message(f"{each.gap.message} {each.gap.remedy}"),
                    }
                    for each in phrases.unchecked(report)
                ],
            }
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, kinds.index(finding.kind)) for finding in findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(kind: str) -> Json:
    about = topic("kinds", kind)
    return {
        "id": kind,
        "shortDescription": {"text": about.title},
        "fullDescription": {"text": about.meaning},
        "help": {"text": f"{about.causes} {about.advice}"},
    }


def _message(text: str) -> Json:
    """Braces make a placeholder and `[a](b)` a link, outside of which brackets have no escape."""
    text = phrases.printable(text).replace("](", "] (")
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", text)}


def _result(finding: Finding, rule_index: int) -> Json:
    steps = {
        "Allocated here": finding.allocated_at,
        "Freed here": finding.freed_at,
        "Launched here": finding.launched_at,
        **{f"Racing {s.access} on line {s.location.line}": s.location for s in finding.race},
    }
    related = [
        _location(location) | {"message": _message(what)}
        for what, location in steps.items()
        if location and location.file
    ]
    result: Json = {
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": "warning" if finding.severity == "warning" else "error",
        "message": _message(f"{finding.title}.\n{phrases.in_full(finding)}"),
        "locations": [_location(phrases.best_place(finding))],
        "partialFingerprints": _fingerprints(finding),
        "relatedLocations": [{"id": number, **each} for number, each in enumerate(related, 1)],
    }
    if finding.status:
        result["baselineState"] = "new" if finding.status == "new" else "unchanged"
    patches = (offer.patches[0] for offer in offers.among([finding]) if not offer.is_choice)
    if fixes := [fix for patch in patches if (fix := _fix(patch, finding))]:
        result["fixes"] = fixes
    return result


def _fingerprints(finding: Finding) -> Json:
    """GitHub's uploader hashes the line itself where it has the file, and warns of other values."""
    place = phrases.best_place(finding)
    is_hashed = place and not _is_absolute(phrases.path_in_repository(place))
    names = ["findingId/v1"] if is_hashed else ["findingId/v1", "primaryLocationLineHash"]
    return dict.fromkeys(names, finding.id)


def _location(location: Location | None) -> Json:
    artifact = _artifact(phrases.path_in_repository(location))
    line = (location and location.line) or 1
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def _artifact(path: str) -> Json:
    if _is_absolute(path):
        return {"uri": "file:///" + quote(path.lstrip("/"), safe="/:", errors="surrogateescape")}
    return {"uri": quote(path, errors="surrogateescape")}


def _is_absolute(path: str) -> bool:
    return re.match(r"/|[A-Za-z]:/", path) is not None


def _fix(patch: Patch, finding: Finding) -> Json | None:
    by_file: dict[str, list[Json]] = {}
    for each in replacements_in(patch.content):
        path = _in_repository(posixpath.join(patch.folder or "", each.file), finding)
        by_file.setdefault(path, []).append(_replacement(each))
    changes = [
        {"artifactLocation": _artifact(path), "replacements": replacements}
        for path, replacements in by_file.items()
    ]
    lines = [offers.caption(patch), *(f"{label}: {text}" for label, text in offers.facts(patch))]
    fix: Json = {"description": _message("\n".join(lines)), "artifactChanges": changes}
    return fix if changes else None


def _in_repository(path: str, finding: Finding) -> str:
    """A diff counts from a folder. A place that has both kinds of path shows where that lies."""
    for known in finding.diagnosis.fix_at, finding.location, finding.launched_at:
        if not (known and known.file and known.repository_path):
            continue
        if posixpath.isabs(known.file) == posixpath.isabs(path):
            way = posixpath.relpath(path, known.file)
            found = posixpath.normpath(posixpath.join(known.repository_path, way))
            if not found.startswith("../"):
                return found
    return path


def _replacement(replacement: Replacement) -> Json:
    _, line, removed, added = replacement
    region = {"startLine": line, "startColumn": 1}
    if removed and not removed[-1].endswith(b"\n"):  # there is no next line to end at
        region |= {"endLine": line + len(removed) - 1}
    else:
        region |= {"endLine": line + len(removed), "endColumn": 1}
    content = b"".join(added).removeprefix(BOM_UTF8)  # the first column lies after it
    try:
        inserted = {"text": content.decode()}
    except UnicodeDecodeError:
        inserted = {"binary": b64encode(content).decode()}
    return {"deletedRegion": region, "insertedContent": inserted}
