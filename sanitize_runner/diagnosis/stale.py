"""A pointer that was taken from an object, which has replaced its buffer since."""

from itertools import pairwise, product

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Hypothesis, suppose
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.events import Allocate
from sanitize_runner.replay.memory import Pointer
from sanitize_runner.sources import forms

Node = forms.Expression | forms.Statement


def outlives_its_buffer(case: Case, pointer: Pointer, confidence: Confidence) -> Hypothesis | None:
    """The recorded free lies within a call of the owner that allocates too."""
    freed_by = pointer.region.measured.freed_by if pointer.region.measured else None
    if not freed_by:
        return None
    lines, function_at = case.lines(freed_by), case.program.function_at
    stacks = (each.context.stack[1:] for each in case.whole_host.all(Allocate))
    allocating = {function_at(span.source, span.line) for stack in stacks for span in stack}
    path = case.host.name_of(pointer.region)
    holders = {path, *(each.name for each in pointer.trail if each.kind == "variable")}
    for callee, line in pairwise(lines):
        nodes = list(forms.walk(function_at(*line))) if function_at(*callee) in allocating else []
        earlier = [each for each in reversed(nodes) if each.span.last_line < line.number]
        for owner, node in product(_owners_called(nodes, line.number), earlier):
            if any(_takes(node, holder, owner) for holder in holders):
                names = {"pointer": Code(path), "owner": Code(owner)}
                return suppose("stale-pointer", confidence, node.span, line=line.number, **names)
    return None


def _owners_called(nodes: list[Node], line: int) -> list[str]:
    callees = (n.callee for n in nodes if isinstance(n, forms.Call) and n.span.line == line)
    return [each.owner.span.text for each in callees if isinstance(each, forms.Member)]


def _takes(node: Node, path: str, owner: str) -> bool:
    """It sets the pointer, or the struct that holds it, to something of the owner's."""
    if not isinstance(node, forms.Variable | forms.Assign):
        return False
    is_the_holder = f"{path}.".startswith(f"{forms.name_set_by(node)}.")
    return is_the_holder and any(each.span.text == owner for each in forms.walk(node.value))
