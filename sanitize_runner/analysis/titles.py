"""The one-line names of findings and of their consequences."""

from sanitize_runner.aggregate.sites import error_of
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.model.findings import Diagnosis
from sanitize_runner.model.names import display_name, lambda_owner, qualified_name
from sanitize_runner.model.records import Flaw, Message
from sanitize_runner.model.vocabulary import Kind
from sanitize_runner.model.wording import clipped

_PLAIN: dict[Kind, str] = {
    "device-assert": "Failed assertion",
    "race": "Shared memory race",
    "unused-memory": "Unused memory",
    "barrier-error": "Barrier misuse",
}
_FLAWS: dict[Flaw | None, str] = {
    "misaligned": "Misaligned",
    "out-of-bounds": "Out-of-bounds",
    "used-after-free": "Use-after-free",
    "double-free": "Double free",
    "invalid-free": "Invalid pointer to free",
    "heap-corruption": "Heap corruption",
}


def title(case: Case, diagnosis: Diagnosis) -> str:
    message, where = case.message, case.fault.where
    if message.kind == "heap-misuse" and not where:  # with no frame of the user's, we doubt it
        return f"Reported {what_happened(message).lower()}"
    place = None if message.kind == "api-error" else _function_of(case)
    # The sanitizer calls freed memory out of bounds too.
    is_freed = (diagnosis.cause, diagnosis.confidence) == ("use-after-free", "certain")
    what = what_happened(message, "used-after-free" if is_freed else None)
    return f"{what} in {place}" if place else what


def _function_of(case: Case) -> str | None:
    if case.torch_operation:
        return case.torch_operation.title
    kernel = case.stacks.kernel(case.message) if case.message.device_stack else None
    function = case.fault.where.function if case.fault.where else kernel
    if not function or function == "<module>":
        return None
    # An inlined lambda may have no more of a name than that, but its kernel's name holds it.
    if qualified_name(function) == "operator()" and (owner := lambda_owner(kernel or "")):
        return f"a lambda of {display_name(owner)}"
    return display_name(function)


def what_happened(message: Message, truer_flaw: Flaw | None = None) -> str:
    match message.kind:
        case "invalid-access":
            flaw = _FLAWS.get(truer_flaw or message.flaw, "Invalid")
            space = f"{message.space} memory " if message.space in ("shared", "local") else ""
            return f"{flaw} {space}{message.access or 'access'}"
        case "api-error":
            return clipped(_failed_call(message), 120)
        case "leak":
            is_block = message.flaw == "on-the-device-heap"
            return f"Leaked {'device heap block' if is_block else message.problem or 'allocation'}"
        case "uninitialized-read":
            return f"{'Read' if message.device_stack else 'Copy'} of uninitialized memory"
        case "heap-misuse":
            return _FLAWS.get(message.flaw) or message.problem.capitalize() or "Device heap misuse"
        case "target-failure":
            return "Host crash" if message.gap == "crashed" else "Failing exit"
    return _PLAIN.get(message.kind) or clipped(message.problem or message.headline, 80)


def _failed_call(message: Message) -> str:
    if message.flaw == "not-present":
        return f"The variable {message.problem}"
    if message.code is None:
        return f"Driver {message.severity}: {message.problem}"
    error = error_of(message)
    text = (error.text if error else None) or message.problem or f"error {message.code}"
    return f"{message.api or 'A CUDA call'} failed: {text}"
