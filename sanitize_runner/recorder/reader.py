"""The raw files of a pass -> a Recording."""

import struct
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

from sanitize_runner.errors import InputError, reason
from sanitize_runner.model.recording import Blindness, Process, Recording
from sanitize_runner.recorder.details import Details
from sanitize_runner.recorder.raw import RUN, RawProcess

_GAP_BITS: dict[int, Blindness] = {
    1: "no-room",
    2: "nameless-kernel",
    4: "unseen-launch",
    8: "opaque-graph",
    16: "no-sanitizer",
}


def read_counts(folder: Path) -> Recording:
    """Only which kernels ran and how often, which is all that a clean pass needs."""
    return _read(folder, lambda raw, index: _summary(raw))


def read_recording(
    folder: Path,
    *,
    moments: Collection[int] = (),
    kernels: Collection[str] = (),
    addresses: Collection[int] = (),
) -> Recording:
    """All that bears on the log's launches, kernels and addresses, and the rest if it is small.

    Call it while the program's files are still those that ran.
    """

    def process(raw: RawProcess, index: int) -> Process:
        return Details(raw, index, moments, kernels, addresses).added_to(_summary(raw))

    return _read(folder, process)


def _read(folder: Path, process: Callable[[RawProcess, int], Process]) -> Recording:
    try:
        _, started, entered, lost = RUN.unpack((folder / "run").read_bytes())
        heaps = sorted(folder.glob("*.heap"), key=lambda path: int(path.stem))
        begun = [heap for heap in heaps if _has_header(heap)]
        processes = tuple(process(RawProcess(heap), index) for index, heap in enumerate(begun))
    except OSError as error:
        raise InputError(f"The recording in {folder} cannot be read: {reason(error)}.") from error
    except (ValueError, LookupError, struct.error) as error:
        raise InputError(f"The recording in {folder} is damaged.") from error
    blindness: list[Blindness] = [gap for process in processes for gap in process.blindness]
    if lost or begun != heaps:
        blindness.append("no-room")
    if started != entered:
        blindness.append("unrecorded-program")
    if not processes:
        blindness.append("no-cuda-process")
    return Recording(processes, tuple(dict.fromkeys(blindness)))


def _has_header(heap: Path) -> bool:
    """A process that found the disk full, or was killed at once, leaves a heap with none."""
    with heap.open("rb") as file:
        return any(file.read(8))


def _summary(raw: RawProcess) -> Process:
    counts: Counter[str] = Counter()
    for kernel, launches in raw.kernel_counts():
        counts[kernel] += launches
    blindness = tuple(gap for bit, gap in _GAP_BITS.items() if raw.gaps & bit)
    return Process(raw.pid, raw.program, raw.rank, blindness, dict(+counts), raw.peak_bytes)
