"""Knows a command that starts pytest, and adds a plugin to it."""

import re
from collections.abc import Sequence

from sanitize_runner.collect.python_guest import NAME
from sanitize_runner.model.names import base_name

TESTS_FAILED = 1  # pytest's exit code

# With -E, -I or -S, Python would not load what we put on its path.
_PYTEST = re.compile(
    r"(?:pytest|py\.test)(?:-[\d.]+)?"
    r"|python[\d.]*t?(?: -[XW] ?\S+| -[bBdOPqsuv]+)* -m ?pytest"
)


def words_that_start_pytest(words: Sequence[str]) -> int:
    """0 for any other command."""
    named = [base_name(words[0]), *words[1:]]
    # Not at every word, since a glob can give any command thousands of them.
    ends = (n for n, word in enumerate(named, 1) if n == 1 or word.endswith("pytest"))
    return next((n for n in ends if _PYTEST.fullmatch(" ".join(named[:n]))), 0)


def with_plugin(words: Sequence[str], plugin: str) -> list[str]:
    start = words_that_start_pytest(words)
    return [*words[:start], "-p", f"{NAME}.{plugin}", *words[start:]]
