"""The stack of a host crash, from AddressSanitizer's report."""

import re
from typing import NamedTuple

from sanitize_runner.model.records import Frame, Stack

_HEADLINE = re.compile(r"ERROR: AddressSanitizer: (?P<what>[^(\n]{1,200})")
_FRAME = re.compile(r" *#(?P<depth>\d{1,4}) 0x[0-9a-f]{1,16} +(?:in )?(?P<rest>.*)")
_PLACE = re.compile(r" (?P<file>[/.].{0,1000}?|\S{1,1000}?):(?P<line>\d{1,9})(?::\d{1,9})?$")


class HostCrash(NamedTuple):
    what: str
    stack: Stack


def host_crash_in(output: str) -> HostCrash | None:
    if not (headline := _HEADLINE.search(output)):
        return None
    stack: list[Frame] = []
    for found in filter(None, map(_FRAME.match, output[headline.end() :].splitlines())):
        if int(found["depth"]) != len(stack):
            break  # the stacks of the allocation and the free follow
        text = found["rest"].partition(" (BuildId")[0]
        if place := _PLACE.search(text):
            stack.append(Frame(text[: place.start()], place["file"], int(place["line"])))
        else:
            function, _, module = text.rpartition("(")
            stack.append(Frame(function.strip() or None, module=module.partition("+")[0]))
    return HostCrash(headline["what"].partition(" at pc")[0].strip(), tuple(stack))
