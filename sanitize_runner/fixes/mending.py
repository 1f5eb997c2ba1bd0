"""One explanation of one fault, with the means to turn it into edits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, count

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Hypothesis
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.fixes.edits import Edit
from sanitize_runner.fixes.names import Names
from sanitize_runner.fixes.statements import (
    Statement,
    line_after,
    statement_around,
    with_its_semicolon,
)
from sanitize_runner.fixes.written import Written, nodes_at
from sanitize_runner.replay.events import Event
from sanitize_runner.replay.terms import LABELS, Term, Valuation
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.macros import tokens_in


@dataclass
class Mending:
    case: Case
    hypothesis: Hypothesis

    @cached_property
    def overrun(self) -> Overrun:
        """Only for the explanations that rest on one."""
        kernel, match = self.case.kernel, self.case.match
        if not (kernel and match):
            raise LookupError(self.hypothesis.reason)
        return Overrun(self.case, kernel, match)

    @property
    def values(self) -> Valuation:
        case = self.case
        return (
            case.match.values if case.match else case.kernel.values if case.kernel else Valuation()
        )

    def written(self, term: Term | None) -> Written | None:
        return Written.of(term, self.case.program)

    def written_at(self, span: Span | None, term: Term | None) -> Written | None:
        """The part of the term that the code at the span gives."""
        labels = (t for t in (term.walk() if term else ()) if t.operator in LABELS)
        return self.written(next((each for each in labels if each.span == span), None))

    def expression_at(self, span: Span | None) -> forms.Expression | None:
        return next(iter(nodes_at(span, forms.Expression, self.case.program)), None)

    def given_at(self, span: Span | None) -> Span | None:
        """The expression that a declaration, an assignment or an argument hands over."""
        declared = nodes_at(span, forms.Variable, self.case.program)
        node = declared[0].value if declared else self.expression_at(span)
        node = node.value if isinstance(node, forms.Assign) else node
        return node.span if node else None

    def function_of(self, span: Span) -> forms.Function | None:
        return self.case.program.function_at(span.source, span.line)

    def statement(self, span: Span | None) -> Statement | None:
        function = span and self.function_of(span)
        return statement_around(span, function) if span and function else None

    def after(self, earlier: forms.Statement, code: str) -> Edit | None:
        if isinstance(earlier, forms.Variable | forms.Evaluate):
            statement = self.statement(earlier.span)
            return line_after(statement.span, code) if statement else None
        return line_after(with_its_semicolon(earlier.span), code)

    def unused_names(self, name: str, at: Span) -> Iterator[str]:
        """For new variables: those that no code of the file has."""
        words = {token.text for token in tokens_in(at._replace(start=0, end=len(at.source.text)))}
        return (each for n in count(1) if (each := f"{name}{n if n > 1 else ''}") not in words)

    def names(self, at: Span, events: Sequence[Event] = ()) -> Names:
        """As the run up to the fault had them, or that of the given events."""
        host, kernel, match = self.case.host, self.case.kernel, self.case.match
        nearest: list[Event | None] = [match.access if match else None, host.call]
        others = [*(kernel.events if kernel else ()), *reversed(host.events)]
        events = events or [*filter(None, nearest), *others]
        function = self.function_of(at)
        frames = (
            pair for e in events for pair in zip(e.context.stack, e.context.scopes, strict=True)
        )
        scopes = dict.fromkeys(
            scope for span, scope in frames if self.function_of(span) is function
        )
        last = host.machine.last_scopes.get(function)  # a helper may cause no event at all
        return Names(at, [*scopes] or [*filter(None, [last])], self.case.program)

    def spellings(self, number: int, at: Span, preferred: list[Term]) -> Iterator[str]:
        """Code that comes to the number there: a preferred term, an argument, or two multiplied."""
        names, run = self.names(at), self.case.kernel
        terms = dict.fromkeys([*preferred, *(run.arguments if run else ())])
        known = [(names.of(term), self.values(term)) for term in terms if not term.varies]
        named = [(code, value) for code, value in known if code and value and not code.isdecimal()]
        yield from (code for code, value in named if value == number)
        for (one, first), (other, second) in combinations(dict.fromkeys(named), 2):
            if first * second == number and 1 not in (first, second):
                yield f"{one} * {other}"
