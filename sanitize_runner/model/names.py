"""Names of functions and files, as tools on any system print them."""

import os
import re
import zlib
from functools import lru_cache

COMPILED_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")
#: A kept recording has the name of its log, with this suffix.
RECORDING_SUFFIX = ".recording"
RECORDER_LIBRARY = "libsanitize-runner-recorder.so"

_DECORATIONS = re.compile(r"\[clone [^\[\]]*\]|(?:\(anonymous namespace\)|<unnamed>)::")
# A device function that nvcc copied for one kernel, and the same before it is demangled.
_CLONE = re.compile(r"\[clone [^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]|^\$[^$]+\$")
_GENERATED_SCOPE = re.compile(r"\b(?:__main__|_INTERNAL_\w+|(?:CUB|THRUST)_\w+_NS|_V_\d\w*)::")
_LAMBDA = re.compile(r"::(?:[\[{<]lambda ?[(<]|'lambda\d*'\()")
_OPERATOR = re.compile(r"operator ?(\(\)|\[\]|[-+*/%^&|~!=<>]{1,3})")
_BRACKETS = re.compile(r"([<>()\[\]{}])")
_QUALIFIERS = {"const", "volatile", "&", "&&", "noexcept"}
_PLACEHOLDER = "\0"


@lru_cache(maxsize=4096)
def qualified_name(function: str) -> str:
    """`void ns::store<short, 3>(T1 *)` -> `ns::store`."""
    if function.startswith("<") and function.endswith(">"):  # Python's <module> and <lambda>
        return function
    text = _DECORATIONS.sub("", function)
    symbols = _OPERATOR.findall(text)
    depth, outside = 0, []
    for piece in _BRACKETS.split(_OPERATOR.sub("operator" + _PLACEHOLDER, text)):
        if piece in ("<", "(", "[", "{"):
            depth += 1
        elif piece in (">", ")", "]", "}"):
            depth = max(0, depth - 1)
        elif not depth:
            outside.append(piece)
    words = [word for word in "".join(outside).split() if word not in _QUALIFIERS]
    if not words:
        return function
    name = words[-1].lstrip("*&").replace("::::", "::lambda::")
    return name.replace(_PLACEHOLDER, symbols[-1]) if symbols else name


def simple_name(function: str) -> str:
    """`void ns::store<short, 3>(T1 *)` -> `store`, the part that every tool version agrees on."""
    return qualified_name(function).rpartition("::")[2]


def without_clone(function: str) -> str:
    return _CLONE.sub("", function).strip() or function


def lambda_owner(function: str) -> str | None:
    """The function around the first lambda in the name, be that only a template's argument."""
    if not (found := _LAMBDA.search(function)):
        return None
    text, depth = function[: found.start()], 0
    for position in reversed(range(len(text))):
        depth += (text[position] in ">)]}") - (text[position] in "<([{")
        if depth < 0 or (not depth and text[position] == ","):
            return text[position + 1 :].strip() or None
    return text or None


def kernel_name(function: str) -> str:
    """With what tells one use of a library's kernel from another: `cub::Kernel<Scan…>`."""
    name = _last_two(function)
    if name.endswith("operator()"):
        return display_name(function)
    if owner := lambda_owner(function):
        return f"{name}<a lambda of {_last_two(owner)}…>"
    arguments = function.partition(f"{simple_name(function)}<")[2]
    first = re.match(r"(?:\w+::)+(\w+)|(\w+_\w+)", arguments[:1000])
    return f"{name}<{first[1] or first[2]}…>" if first else name


def _last_two(function: str) -> str:
    return "::".join(_GENERATED_SCOPE.sub("", qualified_name(function)).split("::")[-2:])


def display_name(function: str) -> str:
    """`void a::b::store<short, 3>(T1 *)` -> `b::store()`."""
    name = _last_two(function)
    is_a_lambda = name == "lambda::operator()" or "'lambda" in name
    if is_a_lambda and (owner := lambda_owner(function)):
        return f"a lambda of {display_name(owner)}"
    if len(name) > 60:
        name = name[:59] + "…"
    return name if name.endswith((")", "]", ">")) else f"{name}()"


def path_parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".")]


def base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def file_name(text: str) -> str:
    """Different test names give different file names, with no slash among them."""
    safe = re.sub(r"[^\w.+=-]", "_", text)[:100].lstrip(".")
    return safe if safe == text else f"{safe}-{zlib.crc32(os.fsencode(text)):08x}"
