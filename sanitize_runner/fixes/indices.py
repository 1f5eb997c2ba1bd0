"""Corrects a stride, or widens the arithmetic of an index."""

import re
from collections.abc import Iterable, Iterator

from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.library import PITCH
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.forms import Span

#: Under any name, since the replay has shown the variable to be too narrow.
_DECLARED_TYPE = re.compile(
    r"\b(?:(?:unsigned )?short int|unsigned (?:short|int)|(?!auto\b|const\b)[\w:]+)"
    r"(?=\s+\w+\s*[={])"
)


def step_by(mending: Mending) -> Iterator[Fix]:
    hypothesis, overrun = mending.hypothesis, mending.overrun
    factor, argument = hypothesis.term("factor"), hypothesis.term("argument")
    meant = hypothesis.term("meant")
    number = mending.values(meant) if meant else hypothesis.number("meant")
    place = mending.written_at(hypothesis.fix_at, argument)
    product = None if argument else mending.written(hypothesis.term("product"))
    if product and product.sign == "*":
        place = next((each for each in product.operands if each.term is factor), None)
    if not (place and number):
        return
    sizes = list(overrun.size_term.walk()) if overrun.size_term else []
    code = next(mending.spellings(number, place.span, [*filter(None, [meant]), *sizes]), None)
    code = code or (str(number) if place.text.isdecimal() else None)
    if code:
        summary = f"Step by `{code}`, not `{place.text}`."
        # A stride of `w + 2` is written on purpose, unless the host's data has no such padding.
        is_padded = place.sign == "+" and not overrun.host_data.is_as_long
        follows = not (is_padded or _may_be_transposed(mending))
        yield Fix(summary, [place.replaced_by(code)], follows)


def _may_be_transposed(mending: Mending) -> bool:
    """Rows that run along x may be a slip of their own, which another stride would only hide."""
    rows = mending.overrun.footprint.axes[-1:]
    across = {each.name[-1] for axis in mending.overrun.footprint.axes for each in axis.counters}
    is_along_x = any(each.name.endswith(".x") for axis in rows for each in axis.counters)
    return is_along_x and "y" in across


def pitch_in_elements(mending: Mending) -> Iterator[Fix]:
    offset, type = mending.overrun.match.access.pointer.offset, _element_type(mending)
    product = mending.written(
        next((t for t in offset.walk() if t.span == mending.hypothesis.fix_at), None)
    )
    for part in product.operands if product else ():
        if not part.term.varies and any(each.name == PITCH for each in part.term.walk()):
            edit = part.replaced_by(f"{part.text} / sizeof({type})")
            yield Fix("Step by the pitch in elements.", [edit])


def _element_type(mending: Mending) -> str:
    return mending.overrun.match.access.pointer.target.name


def keep_the_remainder_positive(mending: Mending) -> Iterator[Fix]:
    remainder = mending.written(mending.hypothesis.term("remainder"))
    if not (remainder and remainder.operands):
        return
    dividend, divisor = remainder.operands
    if remainder.is_all_of_its_text and divisor.span != remainder.span:
        length = grouped(divisor.text)
        edit = remainder.replaced_by(f"({remainder.text} + {length}) % {length}")
        yield Fix(f"Wrap a negative `{remainder.text}` round.", [edit])
    elif dividend.span != remainder.span and (by := mending.names(dividend.span).of(divisor.term)):
        # A macro takes the remainder, and may use this argument in other ways too.
        edit = Edit.after(dividend.span, f" + {grouped(by)}")
        is_a_sum = dividend.sign in ("+", "-") or grouped(dividend.text) == dividend.text
        yield Fix(f"Add `{by}` to `{dividend.text}`.", [edit if is_a_sum else None], follows=False)


def widen(mending: Mending) -> Iterator[Fix]:
    """The overflowing operation, and the variables that its result passes through."""
    overflowing, overrun = mending.hypothesis.term("term"), mending.overrun
    threads = [each.unwrapped() for each in (overrun.match.at_fault, overrun.match.dumped) if each]
    roots = [overrun.match.access.pointer.offset, *filter(None, [overrun.size_term])]
    if overflowing:
        holders = (
            t for t in _holders(overflowing, roots) if any(_is_too_narrow(v(t), t) for v in threads)
        )
        yield _widened(mending, overflowing, holders).provided(
            not _is_a_hash(overflowing, roots[0])
        )


def widen_the_product(mending: Mending) -> Iterator[Fix]:
    """Where data went into the index, so that only the address tells of the overflow."""
    product, offset = mending.hypothesis.term("product"), mending.hypothesis.term("offset")
    if product and offset:
        holders = (t for t in _holders(product, [offset]) if t.width.bits < 64)
        yield _widened(mending, product, holders).provided(not _is_a_hash(product, offset))


def _holders(value: Term, roots: list[Term]) -> Iterator[Term]:
    terms = (term for root in roots for term in root.walk())
    return (term for term in terms if term.operator == "variable" and value in term.walk())


def _widened(mending: Mending, overflowing: Term, holders: Iterable[Term]) -> Fix:
    bits, is_signed = overflowing.width
    type = "int" if bits < 32 else "long long" if is_signed else "size_t"
    edits = [_retyped(mending, each.span, type) for each in holders if each.span]
    if overflowing.operator != "cast":
        operation = mending.written(overflowing)
        edits.append(
            _cast(operation.operands[0], type) if operation and operation.operands else None
        )
    return Fix(f"Compute `{overflowing.text}` in {32 if bits < 32 else 64} bits.", edits)


def _is_a_hash(product: Term, offset: Term) -> bool:
    """That is meant to wrap round, if unsigned, and would give other values in 64 bits."""
    is_folded = any(t.operator == "%" and product in t.operands[0].walk() for t in offset.walk())
    return is_folded and any(each.bare.operator == "constant" for each in product.operands)


def _is_too_narrow(value: int | None, holder: Term) -> bool:
    return value is not None and holder.width.wrap(value) != value


def _cast(operand: Written, type: str) -> Edit | None:
    """Of its first value, from which all of the arithmetic then is wide."""
    first = next(operand.parts())
    return first.replaced_by(f"({type}){grouped(first.text)}")


def _retyped(mending: Mending, declarator: Span, type: str) -> Edit | None:
    statement = mending.statement(declarator)
    span = statement.span if statement else declarator
    found = _DECLARED_TYPE.search(span.source.text, span.start, declarator.end)
    return found and Edit(Span(span.source, *found.span()), type)


def use_the_other_name(mending: Mending) -> Iterator[Fix]:
    user, name, other = map(mending.hypothesis.term, ("user", "name", "other"))
    written = mending.written(user)
    place = next((each for each in written.parts() if each.term is name), None) if written else None
    if place and other and (code := mending.names(place.span).of(other)):
        yield Fix(f"Write `{code}` for `{place.text}`.", [place.replaced_by(code)])
