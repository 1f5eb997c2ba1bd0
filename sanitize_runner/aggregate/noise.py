"""Tells a library's harmless probing from the same error in the user's own code."""

from collections.abc import Iterator
from itertools import takewhile

from sanitize_runner.knowledge.cuda_errors import CudaError
from sanitize_runner.knowledge.libraries import is_cuda_itself, is_library
from sanitize_runner.knowledge.noise import FALSE_ALARMS, KNOWN_NOISE
from sanitize_runner.model.records import Frame, Message


def why_it_is_noise(message: Message, error: CudaError | None) -> str | None:
    if not error:
        return false_alarm_in(message)
    for rule in KNOWN_NOISE:
        is_its_error = error.name in rule.errors and rule.api.fullmatch(message.api or "")
        if is_its_error and any(rule.caller.search(_words(f)) for f in _inner_frames(message)):
            return f"{rule.library} {rule.why}, and handles this error itself."
    return None


def false_alarm_in(message: Message) -> str | None:
    remark = message.problem if message.kind == "api-error" else ""
    return next((why for words, why in FALSE_ALARMS.items() if remark.startswith(words)), None)


def is_a_librarys_call(message: Message) -> bool:
    words = [_words(frame) for frame in _inner_frames(message)]
    return any(rule.caller.search(each) for rule in KNOWN_NOISE for each in words)


def _inner_frames(message: Message) -> Iterator[Frame]:
    """Those between CUDA and the user's own first frame."""
    callers = (frame for frame in message.host_stack if not is_cuda_itself(frame))
    return takewhile(_is_not_the_users, callers)


def _is_not_the_users(frame: Frame) -> bool:
    return is_library(frame) or not (frame.function or frame.module)


def _words(frame: Frame) -> str:
    return f"{frame.function or ''} {frame.module or ''} {frame.file or ''}"
