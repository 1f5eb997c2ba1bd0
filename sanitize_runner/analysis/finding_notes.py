"""What the reader of one finding should know about its place."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.knowledge.libraries import is_generated_by_torch
from sanitize_runner.knowledge.line_info import how_to_get_lines
from sanitize_runner.model.names import display_name
from sanitize_runner.model.records import Teller
from sanitize_runner.model.wording import listed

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
    if message.kind == "invalid-access":
        accesses = {site.message.access for site in case.fault.sites} - {message.access}
        if others := sorted(filter(None, accesses)):
            yield f"The same line also makes a bad {listed(others)}."


def _on_the_line(case: Case) -> str | None:
    where, message = case.fault.where, case.message
    if where and where.file and where.line:
        return _on_the_source(case, where.file, where.line)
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


def _on_the_source(case: Case, file: str, line: int) -> str | None:
    if case.stacks.tree.find(file, line):
        return None
    fitting = case.stacks.tree.candidates(file)
    if len(fitting) > 1:
        return (
            f"{len(fitting)} files could be {file}, so none is shown. "
            "Narrow `--source-root`, or give `--path-map`."
        )
    if fitting:
        return f"The {file} that was found does not fit this log."
    return "The source was not found. `--source-root DIR` sharpens the diagnosis."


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
