"""Which patches a report offers, each once, and the words that all formats use for them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sanitize_runner import diffs
from sanitize_runner.formats.ci_commands import defused, in_text
from sanitize_runner.formats.phrases import is_printable, printable, some_of, title_and_place
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report

_ROLES = {"--- a/": "file", "+++ b/": "file", "@@": "hunk", "-": "removed", "+": "added"}
_CHOICES_IN_FULL = 2


@dataclass(eq=False)
class Offer:
    """One patch, or those between which only the author can choose."""

    patches: list[Patch]
    is_choice: bool
    #: The finding with which it is shown; the others point there.
    lead: Finding
    #: The findings that hold it, members too. None, where there is no other that it could mean.
    holders: list[Finding] = field(default_factory=list)

    @property
    def is_verified(self) -> bool:
        return not self.is_choice and self.patches[0].status == "verified"

    @property
    def is_brief(self) -> bool:
        """Many choices show without the lines around them, which would be the same for each."""
        return len(self.patches) > _CHOICES_IN_FULL


def by_finding(findings: list[Finding]) -> dict[str, list[Offer]]:
    """By id. Findings that hold equal patches share one Offer."""
    has_several = len(findings) > 1 or any(finding.members for finding in findings)
    distinct: dict[object, Offer] = {}
    found: dict[str, list[Offer]] = {}
    for lead in findings:
        own = found.setdefault(lead.id, [])
        for holder, patches in _held(lead):
            is_choice = holder.patch is None
            key = is_choice, *((each.content, each.folder, each.status) for each in patches)
            offer = distinct.setdefault(key, Offer(patches, is_choice, lead))
            offer.holders += [holder] * has_several
            own += [offer] * (offer not in own)
    return found


def among(findings: list[Finding]) -> list[Offer]:
    return list(dict.fromkeys(each for own in by_finding(findings).values() for each in own))


def _held(lead: Finding) -> Iterator[tuple[Finding, list[Patch]]]:
    if own := [lead.patch] if lead.patch else _not_rejected(lead):
        yield lead, own
    for member in lead.members:
        # A member should go with its lead's fix, so a guess at another would only mislead.
        if member.patch and (member.patch.status == "verified" or not own):
            yield member, [member.patch]


def _not_rejected(finding: Finding) -> list[Patch]:
    return [each for each in finding.alternatives if each.status != "rejected"]


def runners_up(finding: Finding) -> list[Patch]:
    return _not_rejected(finding) if finding.patch else []


def tried(finding: Finding) -> list[str]:
    """A sentence for each patch that was rejected."""
    every = (each for holder in (finding, *finding.members) for each in holder.alternatives)
    return list(dict.fromkeys(_failure(each) for each in every if each.status == "rejected"))


def _failure(patch: Patch) -> str:
    edit = patch.summary[:1].lower() + patch.summary[1:].removesuffix(".")
    return f"Tried to {edit}: {'; '.join(patch.checked) or 'it was rejected'}."


def question(choice: Offer) -> str:
    if len(choice.patches) == 1:
        return "Only you can tell whether this patch does what the code is meant to."
    return f"Only you can tell which of these {len(choice.patches)} patches is right."


def caption(patch: Patch) -> str:
    return f"{patch.status.capitalize()} patch: {patch.summary}"


def scope(offer: Offer) -> list[tuple[str, str]]:
    names = list(map(title_and_place, offer.holders))
    return [("Mends" if offer.is_verified else "For", some_of(names))] if names else []


def facts(patch: Patch) -> list[tuple[str, str]]:
    rows = [
        ("Checked" if patch.status == "verified" else "Not verified", "; ".join(patch.checked)),
        ("Apply in", patch.folder or ""),
    ]
    return [(label, text) for label, text in rows if text]


def shared_facts(choice: Offer) -> list[tuple[str, str]]:
    first, *others = map(facts, choice.patches)
    return [row for row in first if all(row in rows for rows in others)]


def facts_beside_text(patch: Patch) -> list[tuple[str, str]]:
    """For formats in which a reader can only select the diff, which then may not apply."""
    if can_be_copied(patch) and "\r" not in patch.diff and is_inert(patch.diff):
        return facts(patch)
    source = "`--patch` writes" if patch.status == "verified" else "`--html` and `--json` hold"
    note = f"Line endings or other bytes differ from the file's here; {source} the exact diff."
    return [*facts(patch), ("Note", note)]


def diff_lines(patch: Patch) -> Iterator[tuple[str, str]]:
    """Each printable, after the role by which it is coloured."""
    for line in printable(patch.diff).removesuffix("\n").split("\n"):
        yield next((_ROLES[mark] for mark in _ROLES if line.startswith(mark)), "context"), line


def changed_lines(patch: Patch) -> list[tuple[str, str]]:
    return [(role, line) for role, line in diff_lines(patch) if role in ("removed", "added")]


def first_place(patch: Patch) -> str:
    first = diffs.replacements_in(patch.content)[0]
    return f"{first.file}:{first.line}"


def can_be_copied(patch: Patch) -> bool:
    """A clipboard holds text only, and must get nothing that would steer a terminal."""
    return not patch.diff_base64 and is_printable(patch.diff)


def is_inert(diff: str) -> bool:
    """Whether neither a terminal nor a CI service would obey any of it."""
    return is_printable(diff) and defused(diff, in_text) == diff


def how_to_verify(report: Report, offers: list[Offer]) -> str | None:
    patches = [patch for offer in offers for patch in offer.patches]
    if report.builds or not any(p.status == "untested" and not p.checked for p in patches):
        return None
    if all(each.file.endswith(".py") for p in patches for each in diffs.replacements_in(p.content)):
        return "To have a patch verified on a copy, give `sanitize-runner run` `--build true`."
    if any(run.purpose == "check" for run in report.runs):
        return "To have a patch verified, add `--build COMMAND` to `run`, or give it the sources."
    return (
        "To have a patch verified, give `sanitize-runner run` the sources, "
        "or a command and `--build COMMAND`."
    )
