"""A file's tokens with its macros expanded, each still knowing where the user wrote it."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.source_file import SourceFile

MAX_EXPANDED_TOKENS = 400_000
_MAX_NESTING = 40
_COMMENT = r"//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)"
_STRING = r'R"\(.*?(?:\)"|\Z)|"(?:\\.|[^"\\\n])*"?'
_WORD = (
    rf"(?P<skip>{_COMMENT}|\\\n)|(?P<string>{_STRING})|'(?:\\.|[^'\\\n]){{1,8}}'"
    r"|\.?\d(?:[eEpP][-+]|'\w|[\w.])*|\w+|<< ?<|>> ?>|\.\.\.|##|::|->|\+\+|--|&&|\|\|"
    r"|<<=?|>>=?|[-+*/%&|^<>=!]=|\S"
)
# Compiled at first use, as many logs come with no source.
_WORDS = rf"(?as){_WORD}"
_WORDS_AND_DIRECTIVES = rf"(?asm)^[ \t]*#(?P<directive>(?:{_COMMENT}|\\\n|[^\n])*)|{_WORD}"
_AS_PYTHON = {"&&": "and", "||": "or", "!": "not"}
_OPERATORS: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: int.__add__,
    ast.Sub: int.__sub__,
    ast.Mult: int.__mul__,
    ast.LShift: lambda a, b: a << b % 64,
    ast.Lt: int.__lt__,
    ast.LtE: int.__le__,
    ast.Gt: int.__gt__,
    ast.GtE: int.__ge__,
    ast.Eq: int.__eq__,
    ast.NotEq: int.__ne__,
}


class Token(NamedTuple):
    text: str
    start: int
    end: int


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


#: An `#if` around `#pragma unroll` alone changes nothing that the code does.
_MORE_THAN_PRAGMAS = re.compile(r"(?m)^[ \t]*(?!#\s*(?:if|el|endif|pragma)|//)\S")


@dataclass
class _Conditional:
    start: int
    is_active: bool
    was_taken: bool
    is_assumed: bool


@dataclass
class Preprocessor:
    """One for each translation unit: its macros carry over from file to file."""

    macros: dict[str, _Macro] = field(
        default_factory=lambda: {
            "__CUDACC__": _Macro(None, ["1"]),
            "__cplusplus": _Macro(None, ["201703"]),
            "__CUDA_ARCH__": _Macro(None, ["800"]),
        }
    )
    #: The `#if`s that turn on a name which the build may have defined.
    assumed: list[Span] = field(default_factory=list)
    #: Of the macros that take arguments.
    bodies: dict[str, Span] = field(default_factory=dict)
    _budget: int = MAX_EXPANDED_TOKENS

    @property
    def is_spent(self) -> bool:
        """From then on, no macro is expanded."""
        return self._budget < 0

    def tokens(self, source: SourceFile, include: Callable[[str], None]) -> list[Token]:
        done: list[Token] = []
        pending: list[Token] = []
        conditionals: list[_Conditional] = []
        for found in re.finditer(_WORDS_AND_DIRECTIVES, source.text):
            is_active = not conditionals or conditionals[-1].is_active
            if found["directive"] is not None:
                done += self._expanded(pending, frozenset())
                pending = []
                pieces = re.finditer(_WORDS, found["directive"])
                words = [_token(each) for each in pieces if not each["skip"]]
                if words and words[0].text.startswith(("if", "el", "endif")):
                    self._branch(words, conditionals, Span(source, *found.span()))
                elif is_active and len(words) > 1:
                    self._obey(words, Span(source, *found.span("directive")), include)
            elif is_active and not found["skip"]:
                pending.append(_token(found))
        return done + self._expanded(pending, frozenset())

    def _obey(self, words: list[Token], line: Span, include: Callable[[str], None]) -> None:
        verb, name, *rest = words
        body = [word.text for word in rest]
        if verb.text == "include" and (header := re.search(r'["<]([^">]+)', line.text)):
            include(header[1])
        elif verb.text == "undef":
            self.macros.pop(name.text, None)
        elif verb.text == "define" and body[:1] == ["("] and rest[0].start == name.end:
            end = body.index(")") if ")" in body else 0
            names = ["__VA_ARGS__" if word == "..." else word for word in body[1:end:2]]
            self.macros[name.text] = _Macro(names, body[end + 1 :])
            self.bodies[name.text] = line._replace(start=line.start + rest[end].end)
        elif verb.text == "define":
            self.macros[name.text] = _Macro(None, body)

    def _branch(self, words: list[Token], open_ones: list[_Conditional], span: Span) -> None:
        verb = words[0].text
        if verb.startswith("if"):
            is_skipped = bool(open_ones) and not open_ones[-1].is_active
            open_ones.append(_Conditional(span.start, False, is_skipped, False))
        if not open_ones:
            return
        current = open_ones[-1]
        if verb == "endif":
            code = span.source.text[current.start : span.end]
            if open_ones.pop().is_assumed and _MORE_THAN_PRAGMAS.search(code):
                self.assumed.append(span._replace(start=current.start))
        elif current.was_taken:
            current.is_active = False
        else:
            holds, is_assumed = self._test(verb, words[1:])
            current.is_active = current.was_taken = holds
            current.is_assumed |= is_assumed

    def _test(self, verb: str, words: list[Token]) -> tuple[bool, bool]:
        """Whether the condition holds, and whether that rests on a name being undefined."""
        if verb == "else":
            return True, False
        if verb.endswith("def"):
            is_defined = bool(words) and words[0].text in self.macros
            return is_defined != verb.endswith("ndef"), not is_defined
        text = re.sub(
            r"defined (?:\( (\w+) \)|(\w+))",
            lambda found: "1" if (found[1] or found[2]) in self.macros else "undefined",
            " ".join(word.text for word in words),
        )
        tokens = self._expanded([Token(word, 0, 0) for word in text.split()], frozenset())
        python = " ".join(_AS_PYTHON.get(token.text, token.text) for token in tokens[:200])
        try:
            tree = ast.parse(re.sub(r"\b(\d+)[uUlL]+\b", r"\1", python), mode="eval")
        except (SyntaxError, ValueError, MemoryError):
            return False, True
        return bool(_truth(tree.body)), any(isinstance(n, ast.Name) for n in ast.walk(tree))

    def _expanded(self, tokens: list[Token], hidden: frozenset[str], depth: int = 0) -> list[Token]:
        result, position = [], 0
        while position < len(tokens):
            token = tokens[position]
            position += 1
            macro = self.macros.get(token.text)
            if not macro or token.text in hidden or depth > _MAX_NESTING or self.is_spent:
                result.append(token)
                continue
            given: dict[str, list[Token]] = {}
            if macro.parameters is not None:
                arguments, end = _arguments(tokens, position, macro.parameters)
                self._budget -= end - position
                if arguments is None:
                    result.append(token)
                    continue
                given = {n: self._expanded(a, hidden, depth + 1) for n, a in arguments.items()}
                token, position = token._replace(end=max(token.end, tokens[end - 1].end)), end
            body = list(_substituted(macro.body, given, token))
            self._budget -= len(body) + 1
            result += self._expanded(body, hidden | {token.text}, depth + 1)
        return result


def tokens_in(span: Span) -> list[Token]:
    """As they are written, with no macro expanded."""
    found = re.compile(_WORDS).finditer(span.source.text, span.start, span.end)
    return [_token(each) for each in found if not each["skip"]]


def _token(found: re.Match[str]) -> Token:
    text = (
        '""' if found["string"] else found[0].replace(" ", "") if found[0][0] != "'" else found[0]
    )
    return Token(text if text.isascii() else "_", *found.span())


def _arguments(
    tokens: list[Token], opening: int, names: list[str]
) -> tuple[dict[str, list[Token]] | None, int]:
    """The arguments by name, if a whole list follows, and how far that was read."""
    if opening >= len(tokens) or tokens[opening].text != "(":
        return None, opening
    arguments: list[list[Token]] = [[]]
    depth = 0
    for position in range(opening + 1, len(tokens)):
        text = tokens[position].text
        depth += (text == "(") - (text == ")")
        if depth < 0:
            padded = arguments + [[] for _ in names]
            return dict(zip(names, padded, strict=False)), position + 1
        if text == "," and not depth and len(arguments) < len(names):
            arguments.append([])
        else:
            arguments[-1].append(tokens[position])
    return None, len(tokens)


def _substituted(body: list[str], given: dict[str, list[Token]], use: Token) -> Iterator[Token]:
    done: list[Token] = []
    for before, word in zip(["", *body], body, strict=False):
        tokens = given.get(word, [use._replace(text=word)])
        if before == "#":
            done.append(use._replace(text='""'))
        elif before == "##" and done and tokens and done[-1].text != ",":
            done[-1:] = [use._replace(text=done[-1].text + tokens[0].text), *tokens[1:]]
        elif word not in ("#", "##"):
            done += tokens
    return iter(done)


def _truth(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.Not()):
            return not _truth(node.operand)
        case ast.BoolOp():
            return (all if isinstance(node.op, ast.And) else any)(map(_truth, node.values))
        case ast.Compare(left, [sign], [right]) | ast.BinOp(left, sign, right):
            return _OPERATORS.get(type(sign), lambda a, b: 0)(_truth(left), _truth(right))
    return 0
