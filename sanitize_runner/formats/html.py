"""The report as one page, which needs no network, and neither scripts nor styles to be read."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from sanitize_runner.formats import fault_timeline, markdown, offers, phrases, run_matrix
from sanitize_runner.formats.offers import Offer
from sanitize_runner.formats.origins import Origins
from sanitize_runner.formats.page import render_page
from sanitize_runner.formats.pictures import buffer, memory_map, pointer, threads
from sanitize_runner.formats.places import place
from sanitize_runner.knowledge.topics import topic
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.location import Location
from sanitize_runner.model.report import CompilerDiagnostic, Report, Run

_MAX_UNFOLDED = 4


class Card(NamedTuple):
    """A finding, and all that the page derives from it."""

    finding: Finding
    origins: list[str]
    #: The ids under which an older link may look for it.
    ids: list[str]
    #: Its value for each filter.
    facets: dict[str, str]
    search_text: str
    markdown: str
    offered: list[Offer]
    how_to_verify: str | None
    timeline: list[fault_timeline.Step]
    buffer: buffer.Picture | None
    memory_map: memory_map.Picture | None
    pointer: pointer.Picture | None
    threads: threads.Picture | None


class Output(NamedTuple):
    """The end of what the program printed, and the runs in which it printed just that."""

    text: str
    runs: list[Run]


def render(report: Report, stylesheet_name: str | None = None) -> str:
    cut_short = {run.id for run in report.runs if run.unprinted_errors}
    findings = phrases.known_last(report)
    offered = offers.by_finding(findings)
    origins = Origins(report.runs)
    card = partial(_card, report=report, origins=origins, cut_short=cut_short)
    cards = [card(finding, offered[finding.id]) for finding in findings]
    return render_page(
        "report/report.html",
        stylesheet_name,
        script="report/report.js",
        report=report,
        origins=origins,
        cards=cards,
        urgent=[finding for finding in findings[:_MAX_UNFOLDED] if finding.status != "known"],
        by_id={finding.id: finding for finding in findings},
        filters=_filters(cards),
        set_aside=[
            (entry, card(entry.finding, offers.among([entry.finding])))
            for entry in report.set_aside
        ],
        run_matrix=run_matrix.table(findings, report.runs),
        diagnostics=_diagnostics(report),
        outputs=_outputs(report.runs),
    )


def _card(
    finding: Finding, offered: list[Offer], report: Report, origins: Origins, cut_short: set[str]
) -> Card:
    is_sample = finding.hits_are_sample or not cut_short.isdisjoint(finding.runs)
    among_buffers = memory_map.draw(finding)
    found_in = origins.of(finding)
    ids = [name for each in (finding, *finding.members) for name in each.ids]
    return Card(
        finding=finding,
        origins=found_in,
        ids=ids,
        facets=_facets(finding),
        search_text=_search_text(finding, [*found_in, *(f"#{each}" for each in ids)]),
        markdown=markdown.render_finding(finding, found_in),
        offered=offered,
        how_to_verify=offers.how_to_verify(report, offered),
        timeline=fault_timeline.steps(finding),
        buffer=buffer.draw(finding.accesses) if finding.accesses and not finding.freed_at else None,
        memory_map=among_buffers,
        pointer=None if among_buffers else pointer.draw(finding),
        threads=threads.draw(finding.hits, is_sample=is_sample),
    )


def _facets(finding: Finding) -> dict[str, str]:
    return {
        "kind": topic("kinds", finding.kind).title,
        "severity": finding.severity,
        "file": (finding.location and finding.location.file) or "no file",
        "status": finding.status or "not compared",
    }


def _search_text(finding: Finding, names: list[str]) -> str:
    """What a card says, less its source and its stacks, which name other findings' functions."""
    location = finding.location or Location()
    texts = [
        *names,
        *_facets(finding).values(),
        *(finding.kind, finding.title, finding.diagnosis.cause, place(location), location.function),
        *(finding.kernel, finding.api, finding.error, f"({finding.code})" if finding.code else ""),
        *(text for _, text in phrases.facts(finding)),
        *(each.title for each in finding.consequences),
        *(each.summary for each in (finding.patch, *finding.alternatives) if each),
        *finding.tests,
    ]
    words = " ".join(filter(None, texts)).replace("`", "").lower().split()
    return " ".join(dict.fromkeys(words))


def _filters(cards: list[Card]) -> dict[str, list[tuple[str, int]]]:
    """The choices for each facet in which the findings differ, with their counts."""
    counts: dict[str, Counter[str]] = {}
    for card in cards:
        for facet, value in card.facets.items():
            counts.setdefault(facet, Counter())[value] += 1
    return {facet: sorted(values.items()) for facet, values in counts.items() if len(values) > 1}


def _diagnostics(report: Report) -> list[CompilerDiagnostic]:
    """Errors first, and each once, however many builds gave it."""
    every = (each for build in report.builds for each in build.diagnostics)
    distinct = {(each.message, place(each.location)): each for each in every}
    return sorted(distinct.values(), key=lambda each: each.severity != "error")


def _outputs(runs: Iterable[Run]) -> list[Output]:
    """Those of incomplete runs first, since they may say what went wrong."""
    alike: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.complete):
        if run.output_tail.strip():
            alike.setdefault(run.output_tail.strip("\n"), []).append(run)
    return [Output(*each) for each in alike.items()]
