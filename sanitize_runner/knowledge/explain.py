"""Looks up a kind, a cause, a reason for an incomplete check or a CUDA error."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.errors import InputError
from sanitize_runner.knowledge import cuda_errors
from sanitize_runner.knowledge.cuda_errors import CudaError
from sanitize_runner.knowledge.gaps import GAPS
from sanitize_runner.knowledge.topics import Topic, topics

_STICKY = {
    True: "Yes: the CUDA context is lost, and every later call in the process fails too.",
    False: "No: the program can go on.",
}


class Explanation(NamedTuple):
    title: str
    rows: dict[str, str]


def explain(query: str) -> list[Explanation]:
    name = re.sub(r"[\s_]+", "-", query.strip().lower())
    found = [*_topics(name), *_errors(query.strip())]
    found += (
        Explanation(f"{reason} (a reason why a check is incomplete)", {"Meaning": m, "Try": r})
        for reason, (m, r) in GAPS.items()
        if reason == name
    )
    if found:
        return found
    names = [
        *topics("kinds"),
        *topics("causes"),
        *GAPS,
        *(e.name for e in cuda_errors.all_errors()),
    ]
    nearest = difflib.get_close_matches(query, names, 1)
    hint = f"Did you mean {nearest[0]}?" if nearest else "`explain` alone lists what there is."
    raise InputError(f"Nothing is known as {query!r}. {hint}")


def contents() -> Explanation:
    rows = {
        "Kinds": ", ".join(topics("kinds")),
        "Causes": ", ".join(topics("causes")),
        "Gaps": ", ".join(GAPS),
        "CUDA errors": "any, by number, name or text: 719, cudaErrorIllegalAddress, out of memory",
    }
    return Explanation("What can be explained", rows)


def _rows(entry: Topic | CudaError, *, tells_sticky: bool = True) -> dict[str, str]:
    return {
        "Meaning": entry.meaning,
        "Sticky": _STICKY[entry.sticky] if tells_sticky else "",
        "Usual causes": entry.causes,
        "Try": entry.advice,
    }


def _topics(name: str) -> Iterator[Explanation]:
    if kind := topics("kinds").get(name):
        yield Explanation(f"{kind.title} (the kind {name})", _rows(kind, tells_sticky=kind.sticky))
    if cause := topics("causes").get(name):
        yield Explanation(f"{cause.title} (the cause {name})", _rows(cause, tells_sticky=False))


def _errors(query: str) -> Iterator[Explanation]:
    errors = cuda_errors.all_errors()
    if number := re.fullmatch(r"(?i)(?:cuda )?(?:error )?(\d{1,9})", query):
        code = int(number[1])
        matches = [e for e in errors if e.code == code] + [e for e in errors if e.old_code == code]
    elif (one := cuda_errors.named(query) or cuda_errors.named(f"cudaError{query}")) or (
        one := cuda_errors.mentioned_in(f"CUDA: {query}")
    ):
        matches = [one]
    else:
        matches = [e for e in errors if len(query) > 7 and query.lower() in (e.text or "").lower()]
    for error in matches:
        old = f", and {error.old_code} before CUDA 10.1" if error.old_code else ""
        rows = {"Text": error.text or "", **_rows(error)}
        yield Explanation(f"{error.name} (error {error.code}{old})", rows)
