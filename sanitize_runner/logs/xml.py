"""An `--xml` report -> the records that the text gives, by way of the same grammar."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import webencodings
from lxml import etree

from sanitize_runner.logs.draft import Draft
from sanitize_runner.logs.grammar import XML_ROOT
from sanitize_runner.logs.text import MAX_RECORD
from sanitize_runner.model.records import Banner, Batch, Event, Frame, RaceAccess, Record, remark
from sanitize_runner.model.vocabulary import Index3, Kind

Element = etree._Element

# For records whose XML text is not a headline of the text log.
_KINDS: dict[str, Kind] = {
    "Precise": "invalid-access",
    "Imprecise": "hardware-exception",
    "Tcgen05Guardrail": "hardware-exception",
    "Syscall": "heap-misuse",
    "Api": "api-error",
    "Leak": "leak",
    "OptiX Leak": "leak",
    "Analysis": "race",
    "Hazard": "race",
    "ClusterEntryExit": "race",
    "Stream-ordered race": "use-after-free",
    "Initcheck": "uninitialized-read",
    "Synccheck": "barrier-error",
    "SyncLog": "barrier-error",
    "LaunchInfo": "notice",
}
_ONLY_OF_A_RUN = ("pc", "threadIdx", "address", "accessAddress", "count")
_RULE = remark(
    "no-sanitizer-output",
    "These are suppressions and not a report; `run --nvidia-suppressions` takes them",
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f]")


def read_xml(chunks: Iterable[bytes]) -> Iterator[Batch]:
    yield Batch(1, [Banner("xml")])
    parser = etree.XMLPullParser(("end",), resolve_entities=False, load_dtd=False, no_network=True)
    since_last_record = 0
    try:
        for text in _from_the_root(chunks):
            parser.feed(text.encode())
            events = list(_events(parser))
            yield Batch(1, events)
            since_last_record = 0 if events else since_last_record + len(text)
            if since_last_record > 4 * MAX_RECORD:
                yield Batch(1, [remark("over-limit", "An XML record is too large to read")])
                return
        parser.close()
    except etree.XMLSyntaxError as error:
        yield Batch(1, [*_events(parser), remark("cut-log", f"The XML breaks off: {error.msg}")])


def _from_the_root(chunks: Iterable[bytes]) -> Iterator[str]:
    """The text from the root element on. With any DTD left out, no entity can be defined."""
    has_begun = False
    for text in map(webencodings.IncrementalDecoder("utf-8").decode, chunks):
        if not has_begun and XML_ROOT in text:
            text, has_begun = text[text.index(XML_ROOT) :], True
        if has_begun:
            yield _CONTROL_CHARACTERS.sub("", text)


def _events(parser: etree.XMLPullParser) -> Iterator[Event]:
    for _, element in parser.read_events():
        if isinstance(element, Element) and element.tag == "record":
            yield _RULE if _is_a_rule(element) else _record(element)
            if (parent := element.getparent()) is not None:
                parent.remove(element)


def _is_a_rule(element: Element) -> bool:
    """A suppression is a record with patterns for names, or with its text or addresses cut out."""
    if any(".*" in (each.text or "") for each in element.iter("func", "module", "path", "text")):
        return True
    if next(element.iter(*_ONLY_OF_A_RUN), None) is not None:
        return False
    return next(element.iter("func", "module"), None) is not None or not element.findall("*/text")


def _record(element: Element) -> Record:
    def text(path: str) -> str | None:
        return (element.findtext(path) or "").strip() or None

    headline = text("what/text") or text("what/exception") or text("kind") or "An empty record"
    draft = Draft(headline)
    message, record = draft.message, draft.record
    if message.kind == "unknown" and (kind := _KINDS.get(text("kind") or "")):
        message.kind, message.gap = kind, None
    problem = text("what/message") or text("what/error") or text("what/type") or ""
    message.problem = message.problem or {"deviceheap": "device heap", "generic": ""}.get(
        problem, problem
    )
    draft.add({"level": text("level"), "api": text("what/api")})
    sizes = text("what/size") or text("what/accessSize") or text("what/allocation/size")
    message.size = message.size or _integer(sizes)
    record.address = _integer(
        text("what/address")
        or text("what/accessAddress")
        or text("what/common/address")
        or text("what/allocation/address")
    )
    record.thread = _index(element.find("who/threadIdx"))
    record.block = _index(element.find(".//blockIdx"))
    if text("kind") == "Hazard":
        message.space = "shared"
    _add_stacks(draft, element)
    place = draft.device_stack[:1] or [side.frame for side in draft.race]
    lines = [f"    at {frame.function} in {frame.file}:{frame.line}" for frame in place]
    return draft.finish("\n".join([headline, *lines]))


def _add_stacks(draft: Draft, element: Element) -> None:
    draft.device_stack += map(_frame, element.findall("where"))
    draft.device_stack += map(_frame, element.findall("deviceStack/frame"))
    for name in ("hostStack", "hostAccessStack", "hostMemOpStack"):
        for stack in element.findall(name):
            draft.add({"moment": stack.findtext("saveLocation") or ""})
            for frame in stack.findall("frame"):
                is_old_layout = frame.find("where") is not None
                draft.add_host_frame(_frame(frame)._replace(is_return_address=is_old_layout))
    for side in element.findall("what/*[where]"):
        access = (side.findtext("direction") or side.findtext("access") or "").lower()
        thread, hazards = _index(side.find("threadIdx")), _integer(side.findtext("count"))
        draft.race.append(RaceAccess(access, _frame(side), thread, hazards))


def _frame(element: Element) -> Frame:
    facts = {child.tag: child.text for child in element.iter()}
    line, pc = _integer(facts.get("line")), _integer(facts.get("pc"))
    return Frame(facts.get("func"), facts.get("path"), line or None, facts.get("module"), pc)


def _index(element: Element | None) -> Index3 | None:
    if element is None:
        return None
    x, y, z = (_integer(element.findtext(axis)) or 0 for axis in "xyz")
    return x, y, z


def _integer(text: str | None) -> int | None:
    with suppress(ValueError):
        if text and len(text) < 24:
            return int(text, 16 if "x" in text else 10)
    return None
