"""What the reader of one finding should know about its place."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.culprit import replayed_line
from sanitize_runner.knowledge.libraries import is_generated_by_torch
from sanitize_runner.knowledge.line_info import how_to_get_lines
from sanitize_runner.model.names import display_name
from sanitize_runner.model.records import Teller
from sanitize_runner.model.wording import listed
from sanitize_runner.sources.macros import MAX_EXPANDED_TOKENS
from sanitize_runner.sources.program import MAX_CHARACTERS, MAX_FILES
from sanitize_runner.sources.tree import MAX_FOLDERS, MAX_SOURCE_BYTES, SourceTree

_CAVEATS: dict[Teller | None, str] = {
    "cuda-gdb": "cuda-gdb can stop some instructions after the one that faulted.",
    "xid": "An Xid line names no kernel and no source line.",
}
_NOTICED_LATE = (
    "This is the line that got the error. Kernels run in the background, so an earlier line may "
    "have launched the one that failed."
)


def notes_on(case: Case) -> Iterator[str]:
    message = case.message
    yield from filter(
        None, [_on_the_line(case), _on_the_blame(case), _CAVEATS.get(message.told_by)]
    )
    yield from _on_limits(case)
    if message.kind == "invalid-access":
        accesses = {site.message.access for site in case.fault.sites} - {message.access}
        if others := sorted(filter(None, accesses)):
            yield f"The same line also makes a bad {listed(others)}."


def _on_the_line(case: Case) -> str | None:
    where, message = case.fault.where, case.message
    if where and where.file and where.line:
        return _on_the_source(case.stacks.tree, where.file, where.line)
    if replayed_line(case):
        return (
            "The log has no line. Of the kernel's accesses, this line's gives the logged address."
        )
    has_only_a_librarys = case.torch_operation or any(each.line for each in message.device_stack)
    if has_only_a_librarys and not message.host_stack:
        return "No line of yours is named. `sanitize-runner run` shows the one that launches it."
    if message.device_stack and not has_only_a_librarys:
        advice = how_to_get_lines(case.stacks.kernel(message), message.host_stack)
        return f"There is no line info. {advice}"
    if case.is_in_python:
        return "There is no line. The sanitizer gives Python's lines from CUDA 12.8 on."
    return (
        "There is no line info. Rebuild with `-g` to get the line." if message.host_stack else None
    )


def _on_the_source(tree: SourceTree, file: str, line: int) -> str | None:
    if tree.find(file, line):
        return None
    fitting = tree.candidates(file)
    if len(fitting) > 1:
        return (
            f"{len(fitting)} files could be {file}, so none is shown. "
            "Narrow `--source-root`, or give `--path-map`."
        )
    if tree.too_large.intersection(fitting):
        return f"{file} was not read: it is over the limit of {MAX_SOURCE_BYTES >> 20} MB."
    if fitting:
        return f"The {file} that was found does not fit this log."
    if tree.searched_in_part:
        return (
            f"The source was not found in the first {MAX_FOLDERS:,} folders, where the search "
            "stops. Give a narrower `--source-root DIR`."
        )
    return "The source was not found. `--source-root DIR` sharpens the diagnosis."


def _on_limits(case: Case) -> Iterator[str]:
    if not case.may_replay and (case.device_lines or case.lines(case.callers)):
        yield (
            "The source was not replayed for this finding, as earlier ones have used up the limit "
            "for that. Mend those first, or check fewer kernels at a time."
        )
    elif unread := case.program.over_limit:
        yield (
            f"{unread[0].path.name} was not read in full, which may blunt the diagnosis. A source "
            f"and its headers are read up to {MAX_CHARACTERS:,} characters, {MAX_FILES} files and "
            f"{MAX_EXPANDED_TOKENS:,} tokens from macros."
        )


def _on_the_blame(case: Case) -> str | None:
    """Where the finding is placed on the host, though it happened on the device."""
    where, message = case.fault.where, case.message
    if not any(
        where and each.function == where.function and each.file == where.file
        for each in case.callers
    ):
        return None
    if message.told_by:
        return None if message.told_by == "openacc" else _NOTICED_LATE
    if message.device_stack and any(map(is_generated_by_torch, message.host_stack)):
        return "The fault is in a kernel that `torch.compile` made of this code."
    if not message.device_stack or where not in case.callers:
        return None
    entry = next(
        (f for f in case.stacks.named(message.host_stack) if (f.file or "").endswith(".py")), None
    )
    name = entry.function if entry and entry != where else None
    way = f", by way of {display_name(name)}" if name else ""
    launcher = "line" if where and where.line else "function"
    return f"The fault is in a library's kernel that this {launcher} launches{way}."
