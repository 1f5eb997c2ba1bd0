"""Bytes as people save them -> whole lines of plain text."""

import codecs
import re

MAX_LINE = 1 << 20  # C++ names reach tens of kilobytes

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\(B)")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_TYPOGRAPHY = {
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("\xa0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\ufeff\u200b", ""),
}
# Bytes that are not UTF-8 arrive as surrogates; nearly always a Windows editor wrote them.
_WINDOWS_BYTES = {
    chr(0xDC00 + byte): bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
_PLAIN = _TYPOGRAPHY | {key: _TYPOGRAPHY.get(char, char) for key, char in _WINDOWS_BYTES.items()}


def encoding_of(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    if re.match(rb"(?:[^\0]\0){4}", head):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){4}", head) else "utf-8"


class LineDecoder:
    """Turns chunks of any size into text that ends at a line's end."""

    def __init__(self, encoding: str = "utf-8") -> None:
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        self._decoder = codecs.getincrementaldecoder(encoding)(errors)
        self._unfinished = ""
        self.cut_a_line = False

    def feed(self, data: bytes) -> str:
        text = self._decoder.decode(data)
        if "\r" in text:  # a CRLF split between chunks adds an empty line, which means nothing
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        first_end, last_end = text.find("\n"), text.rfind("\n") + 1
        if not last_end:
            self._unfinished = self._capped(self._unfinished + text)
            return ""
        lines = self._capped(self._unfinished + text[:first_end]) + text[first_end:last_end]
        self._unfinished = text[last_end:]
        return _plain(lines)

    def finish(self) -> str:
        rest = self._unfinished + self._decoder.decode(b"", final=True)
        self._unfinished = ""
        return _plain(rest) + "\n" if rest else ""

    def _capped(self, line: str) -> str:
        self.cut_a_line |= len(line) > MAX_LINE
        return line[:MAX_LINE]


def _plain(text: str) -> str:
    if "\x1b" in text:
        text = _ESCAPE_CODE.sub("", text)
    if "\0" in text:
        text = text.replace("\0", "")
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda char: _PLAIN.get(char[0], char[0]), text)
    return text
