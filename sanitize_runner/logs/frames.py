"""One line of a stack, in any tool's layout -> a Frame.

Names can be huge and hold anything, so each step peels one known piece off an end of the text.

    0xPC in FILE:LINE:FUNCTION          FUNCTION+0xPC in FILE:LINE
    FILE:LINE:FUNCTION (SYMBOL : 0xPC)  FUNCTION in FILE:LINE [0xPC] in MODULE
    FILE:LINE:FUNCTION [0xPC]           MODULE (FUNCTION + 0xOFFSET) [0xPC]
"""

import re
from functools import lru_cache

from sanitize_runner.model.records import Frame

_HEX = r"0x([0-9a-fA-F]{1,16})"
_LEADING_PC = re.compile(rf"{_HEX}(?: in |$)")
_BRACKETED_PC = re.compile(rf"\[{_HEX}\](?: in |$)")
_TRAILING_PC = re.compile(rf"[+:]{_HEX}$")
_LEGACY_SYMBOL = re.compile(rf" [:+] {_HEX}\)$")
_TRAILING_LINE = re.compile(r":(\d{1,9})$")
_INNER_LINE = re.compile(r":(\d{1,9}):(?!:)")
_LOOKS_LIKE_A_FILE = re.compile(r"^[\w.~:-]*[/\\]|\.(?:so[.\d]{0,20}|dll|exe|pyd|out)$")


@lru_cache(maxsize=4096)
def device_frame(text: str) -> Frame:
    text, pc, _ = _without_bracketed_pc(text.strip())
    if found := _LEGACY_SYMBOL.search(text):
        text, pc = _split_last_group(text)[0], int(found[1], 16)
    if found := _LEADING_PC.match(text):
        text, pc = text[found.end() :], int(found[1], 16)
    function, file, line = _split_place(text)
    if found := _TRAILING_PC.search(function):
        function, pc = function[: found.start()], int(found[1], 16)
    return Frame(function or None, file, line, pc=pc)


@lru_cache(maxsize=4096)
def host_frame(text: str) -> Frame:
    text, pc, module = _without_bracketed_pc(text.strip())
    if _LEGACY_SYMBOL.search(text):
        module, symbol = _split_last_group(text)
        return Frame(symbol.rpartition(" + ")[0], module=module, pc=pc, is_return_address=True)
    function, file, line = _split_place(text)
    if not file and not module and _LOOKS_LIKE_A_FILE.search(function):
        return Frame(module=function, pc=pc, is_return_address=True)
    is_old_layout = file is not None and not _TRAILING_LINE.search(text)
    return Frame(function or None, file, line, module, pc, is_old_layout)


def continued(frame: Frame, place: str) -> Frame:
    """Add the `in MODULE` or `in FILE:LINE` that some layouts put on the next line."""
    if not frame.file and (found := _TRAILING_LINE.search(place)):
        return frame._replace(file=place[: found.start()], line=int(found[1]) or None)
    return frame._replace(module=place or None)


def _without_bracketed_pc(text: str) -> tuple[str, int | None, str | None]:
    if found := _BRACKETED_PC.search(text):
        return text[: found.start()].rstrip(), int(found[1], 16), text[found.end() :] or None
    return text, None, None


def _split_place(text: str) -> tuple[str, str | None, int | None]:
    if (found := _TRAILING_LINE.search(text)) and " in " in f" {text}":
        function, _, file = f" {text[: found.start()]}".partition(" in ")
        return function.strip(), file or None, int(found[1]) or None
    if found := _INNER_LINE.search(text):
        return text[found.end() :], text[: found.start()] or None, int(found[1]) or None
    return text, None, None


def _split_last_group(text: str) -> tuple[str, str]:
    """`a (b(c) : d)` -> `a`, `b(c) : d`."""
    depth = 0
    for position in range(len(text) - 1, -1, -1):
        depth += (text[position] == ")") - (text[position] == "(")
        if not depth:
            return text[:position].rstrip(), text[position + 1 : -1]
    return text, ""
