"""From a failing CUDA program, or its sanitizer log, to the faulty line, its cause and a fix.

The names in `__all__` are the whole public API. They load on first use, which keeps the command's
start-up short. This tells pytest to leave the package of its plugin alone: PYTEST_DONT_REWRITE.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sanitize_runner.errors import InputError
from sanitize_runner.version import __version__

if TYPE_CHECKING:
    from sanitize_runner.api import (
        Diagnosis,
        Finding,
        Gap,
        Location,
        Report,
        Settings,
        Suppression,
        load_report,
        parse,
        run,
    )

__all__ = [
    "Diagnosis",
    "Finding",
    "Gap",
    "InputError",
    "Location",
    "Report",
    "Settings",
    "Suppression",
    "__version__",
    "load_report",
    "parse",
    "run",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("sanitize_runner.api"), name)
