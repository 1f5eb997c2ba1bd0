"""Adds, wraps and removes whole statements, as they stand in the file and in its own style."""

import re
from dataclasses import dataclass
from functools import lru_cache

from sanitize_runner.fixes.edits import Edit
from sanitize_runner.sources.forms import Function, Span
from sanitize_runner.sources.macros import Token, tokens_in
from sanitize_runner.sources.source_file import SourceFile

_HEADS = ("if", "for", "while", "switch")
_BEFORE_A_BLOCK = {")", "]", ";", "{", "}", ":", "else", "do", "try", "const", "noexcept"}
_LOOSER_THAN_AND = {"||", "?", "=", ",", ";"}
_DIRECTIVE = re.compile(r"\s*#")
_SEMICOLON = re.compile(r"[ \t]*;")
_REST_OF_A_LINE = re.compile(r"[ \t]*(?://.*|/\*.*\*/[ \t]*)?(?=\n|\Z)")


@dataclass(frozen=True)
class Statement:
    """With its semicolon, and any checking macro around it."""

    span: Span
    #: It is the body of an `if` or a loop without braces, so nothing can be put beside it.
    is_bare: bool = False
    #: Of the `if` that it is the bare body of, where that has no `else` and takes a further `&&`.
    plain_test: Span | None = None

    def followed_by(self, code: str) -> Edit | None:
        return None if self.is_bare else line_after(self.span, code)

    def preceded_by(self, code: str) -> Edit | None:
        if self.is_bare:
            return None
        lead = _lead(self.span)
        gap = " " if lead.strip() else f"\n{lead}"
        return Edit.before(self.span, styled(code, self.span.source) + gap)

    def only_if(self, condition: str) -> Edit:
        """Added to the test of its own `if`, where that is a plain one."""
        if self.plain_test:
            return Edit.after(self.plain_test, f" && {condition}")
        return self.replaced_by(f"if ({condition}) {self._code}")

    def replaced_by(self, code: str) -> Edit:
        """In braces if it is bare, so that no `else` changes sides."""
        code = styled(code, self.span.source)
        return Edit(self.span, f"{{ {code} }}" if self.is_bare else code)

    def replaced_by_lines(self, lines: list[str]) -> Edit:
        is_in_a_line = self.is_bare or _lead(self.span).strip()
        return self.replaced_by((" " if is_in_a_line else f"\n{indent_of(self.span)}").join(lines))

    @property
    def _code(self) -> str:
        return self.span.source.text[self.span.start : self.span.end]

    def removed(self) -> Edit | None:
        span, lead = self.span, _lead(self.span)
        rest = _REST_OF_A_LINE.match(span.source.text, span.end)
        if rest and not lead.strip():
            span = Span(span.source, span.start - len(lead), rest.end() + 1)
        elif lead.endswith(" "):
            span = span._replace(start=span.start - 1)
        return None if self.is_bare else Edit(span, "")


def statement_around(span: Span, function: Function) -> Statement | None:
    """None within the head of an `if` or a loop."""
    tokens = _code_of(function)
    position = next((n for n, token in enumerate(tokens) if token.end > span.start), None)
    start = _start_before(tokens, position) if position else None
    if start is None:
        return None
    depth = 0
    for end, token in enumerate(tokens[start:], start):
        depth += (token.text in "([{") - (token.text in ")]}")
        if token.text == ";" and not depth:
            is_bare = tokens[start - 1].text in (")", "else", "do")
            has_an_else = [each.text for each in tokens[end + 1 : end + 2]] == ["else"]
            test = _plain_test(tokens, start - 1) if is_bare and not has_an_else else []
            whole = Span(span.source, tokens[start].start, token.end)
            return Statement(
                whole,
                is_bare,
                whole._replace(start=test[0].start, end=test[-1].end) if test else None,
            )
    return None


def _plain_test(tokens: list[Token], closing: int) -> list[Token]:
    depth = 0
    for index in range(closing, 0, -1):
        depth += (tokens[index].text == ")") - (tokens[index].text == "(")
        if not depth:
            test = tokens[index + 1 : closing]
            is_plain = _LOOSER_THAN_AND.isdisjoint(each.text for each in test)
            return test if tokens[index - 1].text == "if" and is_plain else []
    return []


def _start_before(tokens: list[Token], position: int) -> int | None:
    closers: list[int] = []
    for index in range(position - 1, 0, -1):
        text, before = tokens[index].text, tokens[index - 1].text
        opens_a_block = text == "{" and before in _BEFORE_A_BLOCK
        if not closers and (text in (";", "}", "else", "do") or opens_a_block):
            return None if text == ";" and _is_in_a_head(tokens, index) else index + 1
        if text in (")", "]", "}"):
            closers.append(index)
        elif text == "(" and before in _HEADS and len(closers) < 2:
            return closers[0] + 1 if closers else None
        elif text in ("(", "[", "{") and closers:
            closers.pop()
    return None


def _is_in_a_head(tokens: list[Token], position: int) -> bool:
    brackets = (each.text for each in tokens[position:] if each.text in "(){}")
    depth = 0
    for text in brackets:
        depth += 1 if text in "({" else -1
        if depth < 0:
            return text == ")"
    return False


@lru_cache(maxsize=16)
def _code_of(function: Function) -> list[Token]:
    source = function.span.source
    return [
        token
        for token in tokens_in(function.span)
        if not _DIRECTIVE.match(source.lines[source.line_at(token.start) - 1])
    ]


def line_after(span: Span, code: str) -> Edit:
    """Indented as the span's first line. On the same line, if more code follows there."""
    code, rest = styled(code, span.source), _REST_OF_A_LINE.match(span.source.text, span.end)
    if not rest:
        return Edit.after(span, f" {code}")
    return Edit.after(span._replace(end=rest.end()), f"\n{indent_of(span)}{code}")


def with_its_semicolon(span: Span) -> Span:
    """A macro that expands to a block ends before the semicolon that its caller writes."""
    semicolon = _SEMICOLON.match(span.source.text, span.end)
    return span._replace(end=semicolon.end()) if semicolon else span


def indent_of(span: Span) -> str:
    lead = _lead(span)
    return lead[: len(lead) - len(lead.lstrip())]


def _lead(span: Span) -> str:
    return span.source.text[span.source.span(span.line)[0] : span.start]


def styled(code: str, source: SourceFile) -> str:
    """With or without a space before a bracket, as most of the file has it."""
    after_if, after_a_call = _spaces_in(source)
    code = re.sub(r"\b(cuda\w+|__sync\w+|atomic\w+) ?\(", rf"\1{after_a_call}(", code)
    return code.replace("if (", f"if{after_if}(")


@lru_cache(maxsize=16)
def _spaces_in(source: SourceFile) -> tuple[str, str]:
    def usual(words: str, default: str) -> str:
        spaces = re.findall(rf"\b(?:{words})( ?)\(", source.text)
        return max((default, "", " "), key=spaces.count)

    return usual("if|for|while", " "), usual(r"cuda\w+|__sync\w+", "")
