"""CUDA's error codes, by name, number or text."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from sanitize_runner.knowledge import tables

_NAME = re.compile(r"\bcudaError[A-Z]\w+|\bCUDA_ERROR_\w+")
# Any program might print these texts, so they count only next to the word CUDA.
_MAX_EVERYDAY_WORDS = 3
_UNMISTAKABLE = {"unspecified launch failure", "device-side assert triggered", "misaligned address"}


class CudaError(NamedTuple):
    name: str
    code: int
    meaning: str
    advice: str
    causes: str = ""
    text: str | None = None
    old_code: int | None = None
    driver_name: str | None = None
    sticky: bool = False


@cache
def all_errors() -> tuple[CudaError, ...]:
    return tuple(CudaError(name, **row) for name, row in tables.load("cuda_errors.toml").items())


def named(name: str) -> CudaError | None:
    wanted = name.lower()
    for error in all_errors():
        if wanted in (error.name.lower(), (error.driver_name or "").lower()):
            return error
    return None


@lru_cache(maxsize=1024)
def identify(name: str | None, text: str, code: int | None, api: str | None) -> CudaError | None:
    """The number comes last, because CUDA 10.1 renumbered the runtime's errors."""
    if name and (error := named(name)):
        return error
    errors = all_errors()
    candidates = [error for error in errors if error.text == text and code is not None]
    # Only tools from before the renumbering print a runtime error as a bare number.
    if code is not None and not name and not text and (api or "").startswith("cuda"):
        candidates += [error for error in errors if error.old_code == code]
    candidates += [error for error in errors if error.code == code]
    return candidates[0] if candidates else None


def mentioned_in(text: str) -> CudaError | None:
    return _first_in(text, all_errors())


def sticky_in(text: str) -> CudaError | None:
    """An error that only a faulty kernel gives, wherever in the text it stands."""
    return _first_in(text, _sticky_errors())


@cache
def _sticky_errors() -> tuple[CudaError, ...]:
    return tuple(error for error in all_errors() if error.sticky)


def _first_in(text: str, errors: tuple[CudaError, ...]) -> CudaError | None:
    lowered = text.lower()
    names_cuda = "cuda" in lowered or "gpu" in lowered
    for name in dict.fromkeys(_NAME.findall(text) if names_cuda else ()):
        if (error := named(name)) in errors:
            return error
    for error in errors:
        if error.text and error.text.lower() in lowered:
            is_everyday = len(error.text.split()) <= _MAX_EVERYDAY_WORDS
            if names_cuda or not is_everyday or error.text in _UNMISTAKABLE:
                return error
    return None
