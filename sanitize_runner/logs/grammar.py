"""What each line of the sanitizer means: the only place that knows its wording.

A record is a headline and the details under it. Named groups carry the facts, and `draft.py`
stores each under the same name. Patterns match at the start of a line, less marker and indent.
None may backtrack more than linearly: numbers are bounded, and no two open repeats overlap.
"""

import re
from functools import cache
from typing import NamedTuple

from sanitize_runner.model.records import Banner, Summary
from sanitize_runner.model.vocabulary import GapReason, Kind

MARKER = "=" * 9
XML_ROOT = "<ComputeSanitizerOutput"

NUMBER = r"\d[\d,.' ]{0,40}(?<=\d)"  # with any locale's thousands separator
HEX = r"0x[0-9a-fA-F]{1,16}"
INDEX = r"\d[\d, ]{0,40}"
_SPACE = r"(?:_{0,2}(?:remote_)?(?P<space>global|shared|local|constant)_{0,2} )"
_SIZE = rf"of size (?P<size>{NUMBER})"
_LEVEL = r"(?:(?P<level>(?i:error|warn|warning|info)) ?: ?)?"
_BLOCK = rf"in block \((?P<block>{INDEX})\)"
_CALL = r"on CUDA API call(?: to (?P<api>\w+))?"


class Headline(NamedTuple):
    kind: Kind
    pattern: str
    gap: GapReason | None = None


HEADLINES = (
    Headline("invalid-access", rf"Invalid {_SPACE}?(?P<access>\S+(?: \S+){{0,2}}?) {_SIZE}"),
    Headline(
        "api-error",
        r"Program hit (?:(?P<error>cudaError\w+|CUDA_ERROR_\w+)|(?P<problem>[^(]{1,300}?)) "
        rf"\(error (?P<code>\d{{1,9}})\)(?:(?: due to \W?(?P<text>.{{0,300}}?)\W?| \S+)? {_CALL})?",
    ),
    Headline("api-error", rf"Program hit error (?P<code>\d{{1,9}}) {_CALL}"),
    Headline("api-error", r"CUDA API (?P<level>Error|Warning): (?P<problem>.*)"),
    Headline(
        "leak",
        rf"Leaked (?P<size>{NUMBER}) bytes?(?: at (?P<address>{HEX}))?"
        r"(?: on the (?P<problem>device heap))?",
    ),
    Headline("leak", r"Leaked an? (?P<problem>\w+)"),
    Headline(
        "heap-misuse", r"Malloc/Free (?P<level>(?i:error|warning)) encountered ?: ?(?P<problem>.*)"
    ),
    Headline(
        "use-after-free",
        r"(?P<problem>Use-after-free|Use-before-alloc|Free-before-alloc)"
        rf"(?: on allocation {_SIZE}(?: bytes)? at (?P<address>{HEX}))?",
    ),
    Headline("race", rf"{_LEVEL}Race reported between (?P<side>\w+) access at (?P<side_at>.*)"),
    Headline(
        "race",
        rf"{_LEVEL}(?:\([\w ]{{1,40}}\) ?)?Potential (?P<problem>\w+) hazard detected"
        rf"(?: \([\w: ]{{1,40}}\))?(?: at {_SPACE}(?P<address>{HEX})(?: {_BLOCK})?)?",
    ),
    Headline("race", rf"{_LEVEL}Potential invalid {_SPACE}(?P<access>\w+) {_SIZE}"),
    Headline("uninitialized-read", rf"Uninitialized {_SPACE}memory (?P<access>\w+) {_SIZE}"),
    Headline(
        "uninitialized-read",
        rf"Host API (?:uninitialized )?memory access(?: error at host access to (?P<address>{HEX})"
        rf" {_SIZE})?",
    ),
    Headline(
        "unused-memory",
        rf"Unused {_SPACE}?memory in allocation(?: (?P<address>{HEX}))?"
        rf"(?:(?: called .{{1,300}}?)? {_SIZE}(?: bytes)?(?: {_BLOCK})?)?",
    ),
    Headline("barrier-error", r"Barrier error(?: detected)?\.? ?(?P<problem>.*)"),
    Headline("barrier-error", r"(?P<problem>Warpgroup MMA sequence error.*)"),
    Headline(
        "barrier-error",
        rf"{_LEVEL}(?P<problem>Deadlock) detected in (?:.{{0,80}}? at \((?P<thread>{INDEX})\) "
        rf"{_BLOCK}.{{0,120}}? at (?P<device_frame>.*))?",
    ),
    Headline("device-assert", r"(?i:(?:Warp |Device-side |Device )?assert(?:ion)?(?: failed)?)$"),
    Headline(
        "hardware-exception",
        r"(?P<problem>(?i:(?:(?:Warp|Lane|Device|Cluster|Hardware|User) ){0,3}"
        r"(?:illegal |misaligned |out.of.range |invalid (?:pc|address space)|stack overflow"
        r"|target block not present|exception$)|Unknown error$|Trace/breakpoint"
        r"|Fatal UVM |Tensor Memory ).*)",
    ),
    Headline("target-failure", r"(?:Error: )?[Pp]rocess didn.{1,3}t terminate", "crashed"),
    Headline("target-failure", r"(?:Error: )?Target application returned an", "failing-exit"),
    Headline("target-failure", r"Error: Application returned non-zero", "failing-exit"),
    Headline("target-failure", r"Error: Application received signal", "crashed"),
    Headline("target-failure", r"(?:Error: )?Target application terminated before", "no-cuda-call"),
    Headline("target-failure", r"Error: No attachable process found", "no-cuda-call"),
    Headline("notice", r"Launch #(?P<launch>\d+)(?P<problem>.*)"),
    Headline(
        "notice",
        r"This tool is deprecated|Please use the compute-sanitizer|Tracking kernels launched by"
        r"|Default timeout can be adjusted|.{0,200}? not supported by compute-sanitizer, clearing"
        r"|Generating coredump file|It can be loaded in the debugger|cuda-gdb -ex ",
    ),
    Headline(
        "tool-error",
        r"(?i:Internal (?:\w+ )?error|(?:error|warn|warning|fatal) ?:)|Error launching"
        r"|Unable to find injection|Target application doesn't exist"
        rf"|{NUMBER} errors were skipped|.{{0,300}}?(?:Errors might go undetected|will be disabled"
        r"|not supported|unsupported driver|features are disabled|records have been dropped"
        r"|Maximum number of hazards|Results might be incorrect)",
        "tool-error",
    ),
)

# The three details that change from thread to thread. `text.py` lifts them out of a flood.
# They spell an optional part `(?:...|)`, which `re` matches faster than `(?:...)?`.
THREAD = rf"by thread \((?P<thread>{INDEX})\) {_BLOCK}"
ADDRESS = rf"(?:Address|Access at|Access to|Barrier at) (?P<address>{HEX})(?P<state>.*)"
NEAREST = (
    rf"and is (?:{NUMBER} bytes? (?:after|before)|inside) the nearest allocation "
    rf"at (?P<base>{HEX})(?:| called [^\n]{{1,300}}?) of size (?P<extent>{NUMBER})"
)

AT = re.compile(r"at (?P<device_frame>.*)", re.ASCII)
DETAILS = (
    AT,
    *(
        re.compile(pattern, re.ASCII)
        for pattern in (
            r"Host Frame: ?(?P<host_frame>.*)",
            r"in(?: (?P<module>.*)|$)",
            r"Device Frame: ?(?P<device_frame>.*)",
            THREAD,
            ADDRESS,
            NEAREST,
            r"Saved host backtrace(?: up to driver entry point)?(?: at)? ?(?P<moment>.*)",
            r"and (?P<side>Read|Write) access at (?P<side_at>.*)",
            rf"(?P<side>Read|Write) Thread \((?P<side_thread>{INDEX})\)"
            r"(?: \([^)]{0,60}\))? at (?P<side_at>.*)",
            rf"Uninitialized access (?:at|to) {HEX} on access by (?P<api>\w+)",
            rf"during (?P<access>\w+) access to address (?P<address>{HEX})",
            rf"Barrier is located at (?P<space>\w+) address (?P<address>{HEX})",
            r"Kernel: (?P<launched>.*)",
            # Lines that add nothing to the fields; the record's text keeps them.
            r"and is |Barrier is |Current Value|Not written|[\d.,]{1,8}% of allocation|These unused"
            r"|The application may have hit|(?:Grid|Block|Stream|Cluster): |Sync mask of"
            r"|(?:Read|Write) Thread|[\w:]{1,30}(?: wait)? called by threads",
        )
    ),
)
#: Details that only one kind of record has.
_TELLING_DETAILS: dict[Kind, str] = {
    "invalid-access": rf"{HEX} +is +(?:out +of +bounds|misaligned)",
    "race": r"and (?:Read|Write) access at |(?:Read|Write) Thread \(",
    "uninitialized-read": r"Uninitialized access (?:at|to) ",
    "barrier-error": r"Barrier is located at ",
}
#: By the last word of the access's name, as in "system-scoped atomic" and "tensor load".
ACCESSES = {"read": "read", "load": "read", "write": "write", "store": "write", "atomic": "atomic"}
HAZARD_COUNT = re.compile(rf" \[({NUMBER}) hazards?\]$")

_FRAME_STARTS = ("at ", "in ", "Host Frame:", "Device Frame:")
_BANNERS = {
    "COMPUTE-SANITIZER": Banner("compute-sanitizer"),
    "CUDA-MEMCHECK": Banner("cuda-memcheck"),
}
_UNPRINTED = re.compile(rf"(?:\w+ SUMMARY: )?({NUMBER}) errors? (?:were|was) not printed")
_ERROR_SUMMARY = re.compile(rf"ERROR SUMMARY: ({NUMBER}) error")
_LEAK_SUMMARY = re.compile(rf"LEAK SUMMARY: {NUMBER} bytes? leaked in ({NUMBER}) alloc")
_RACE_SUMMARY = re.compile(
    rf"RACECHECK SUMMARY: ({NUMBER}) hazards? displayed \(({NUMBER}) errors?, ({NUMBER}) warn"
)


def number(text: str) -> int:
    return int(text) if text.isdigit() else int(re.sub(r"\D", "", text))


def _evenly_spaced(line: str) -> str:
    """Mail and web pages add spaces between words. In a frame they may be part of a path."""
    is_uneven = "  " in line or "\t" in line
    return " ".join(line.split()) if is_uneven and not line.startswith(_FRAME_STARTS) else line


def boundary(line: str) -> Banner | Summary | None:
    """The line as the start or the end of a run, if it is one."""
    line = _evenly_spaced(line)
    if found := _UNPRINTED.match(line):
        return Summary("unprinted", number(found[1]))
    if found := _ERROR_SUMMARY.match(line):
        return Summary("errors", number(found[1]))
    if found := _LEAK_SUMMARY.match(line):
        return Summary("leaks", number(found[1]))
    if found := _RACE_SUMMARY.match(line):
        displayed, errors, warnings = map(number, found.groups())
        return Summary("hazards", max(displayed, errors + warnings))
    if line.startswith("No CUDA-MEMCHECK results found"):
        return Summary("nothing")
    return _BANNERS.get(line)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """At first use: most logs need only a few of the headlines."""
    return re.compile(pattern, re.ASCII)


def headline(line: str) -> tuple[Headline, re.Match[str]] | None:
    line = _evenly_spaced(line)
    for rule in HEADLINES:
        if found := _compiled(rule.pattern).match(line):
            return rule, found
    return None


def detail(line: str) -> re.Match[str] | None:
    line = _evenly_spaced(line)
    for pattern in DETAILS:
        if found := pattern.match(line):
            return found
    return None


def kind_by_details(text: str) -> Kind | None:
    return next((kind for kind, words in _TELLING_DETAILS.items() if re.search(words, text)), None)
