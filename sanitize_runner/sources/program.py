"""The definitions of the user's files, with the headers that they include."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from sanitize_runner.model.names import COMPILED_SUFFIXES
from sanitize_runner.sources import forms
from sanitize_runner.sources.macros import Preprocessor, tokens_in
from sanitize_runner.sources.source_file import SourceFile
from sanitize_runner.sources.tree import SourceTree

#: Of one file and all its headers.
MAX_CHARACTERS = 2_000_000
MAX_FILES = 200


class Program:
    def __init__(self, tree: SourceTree, roots: Iterable[SourceFile]) -> None:
        self.functions: dict[str, list[forms.Function]] = defaultdict(list)
        self.structs: dict[str, forms.Struct] = {}
        self.aliases: dict[str, forms.TypeForm] = {}
        self.variables: dict[str, forms.Variable] = {}
        #: The files that a limit kept us from reading, or from reading whole.
        self.over_limit: list[SourceFile] = []
        self._assumed: list[forms.Span] = []
        self._macros: dict[str, forms.Span] = {}
        self._macro_names: set[str] = set()
        self._by_line: dict[SourceFile, dict[int, forms.Function]] = {}
        self._tree = tree
        self._types: set[str] = set()
        for root in roots:
            self._room = MAX_CHARACTERS
            preprocessor = Preprocessor()
            self._read(root, preprocessor)
            self._assumed += preprocessor.assumed
            self._macros |= preprocessor.bodies
            self._macro_names.update(preprocessor.macros)

    def function_at(self, source: SourceFile, line: int) -> forms.Function | None:
        return self._by_line.get(source, {}).get(line)

    def is_in_doubt(self, function: forms.Function) -> bool:
        """Whether it holds an `#if` whose outcome the build decides."""
        return any(function.span.covers(each.source, each.line) for each in self._assumed)

    def is_a_macro(self, name: str) -> bool:
        return name in self._macro_names

    def in_a_macro(self, span: forms.Span, word: str) -> forms.Span | None:
        """The one place of a word that the span does not spell, in the macros that it calls."""
        words = {token.text for token in tokens_in(span)}
        bodies = [] if word in words else [self._macros[w] for w in words & self._macros.keys()]
        places = [
            body._replace(start=token.start, end=token.end)
            for body in bodies
            for token in tokens_in(body)
            if token.text == word
        ]
        return places[0] if len(places) == 1 else None

    def methods(self, struct: str, name: str) -> list[forms.Function]:
        return [each for each in self.functions.get(name, ()) if each.owner == struct]

    def _read(self, source: SourceFile, preprocessor: Preprocessor) -> None:
        if source in self._by_line:
            return
        if len(source.text) > self._room or len(self._by_line) >= MAX_FILES:
            self.over_limit.append(source)
            return
        self._by_line[source] = {}
        self._room -= len(source.text)
        with suppress(RecursionError):  # nested beyond reason: keep what was read before
            for definition in self._definitions(source, preprocessor):
                self._add(definition)

    def _definitions(
        self, source: SourceFile, preprocessor: Preprocessor
    ) -> Iterable[forms.Definition]:
        # Imported here, so that a log with no source never loads tree-sitter.
        if source.is_python:
            from sanitize_runner.sources import python_kernels

            return python_kernels.functions(source)
        from sanitize_runner.sources.cuda_parser import Parsed
        from sanitize_runner.sources.cuda_statements import Lowering

        def include(name: str) -> None:
            header = self._tree.find(str(source.path.parent / name))
            if header and header.path.as_posix().endswith("/" + name.rpartition("./")[2]):
                self._read(header, preprocessor)

        tokens = preprocessor.tokens(source, include)
        if preprocessor.is_spent:
            self.over_limit.append(source)
        parsed = Parsed(source, tokens, self._types)
        return Lowering(parsed).definitions(parsed.root) if tokens else ()

    def _add(self, definition: forms.Definition) -> None:
        match definition:
            case forms.Function(span=span):
                self.functions[definition.name].append(definition)
                lines = range(span.line, span.last_line + 1)
                self._by_line[span.source].update(dict.fromkeys(lines, definition))
            case forms.Struct():
                self.structs.setdefault(definition.name, definition)
            case forms.Alias():
                self.aliases.setdefault(definition.name, definition.type)
            case forms.Variable() if definition.value or definition.name not in self.variables:
                self.variables[definition.name] = definition


def program_of(tree: SourceTree, sources: Iterable[SourceFile]) -> Program:
    """A header is read through the file that includes it, whose macros it may need."""
    ordered = sorted(dict.fromkeys(sources), key=lambda s: s.path.suffix not in COMPILED_SUFFIXES)
    return _program(tree, tuple(ordered))


_program = lru_cache(maxsize=16)(Program)
