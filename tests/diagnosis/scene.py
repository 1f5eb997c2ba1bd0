"""A faulty program with its run, from which a log and a recording are made up.

The addresses come from a Python copy of the index, so they owe nothing to the replay.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.saved_logs import read_logs
from sanitize_runner.diagnosis import diagnose
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.faults.grouping import faults_among
from sanitize_runner.faults.own_frames import OwnFrames
from sanitize_runner.model.measured import HostWrite, Measured, MeasuredBuffer, MeasuredLaunch
from sanitize_runner.model.records import Frame
from sanitize_runner.model.values import FaultingThread, Value
from sanitize_runner.sources.tree import SourceTree
from tests.support import BASE, marked, whole_log

MAIN = """
int main(int argc, char** argv) {{
  int n = atoi(argv[1]), m = atoi(argv[2]);
  float *a, *b; int* ids;
{host}
}}
"""
_SHARED_START = 1024


def line_of(mark, text=None):
    lines = (text or Path("app.cu").read_text()).split("\n")
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def explanations(log, measured=None):
    return list(map(diagnose, cases(log, measured)))


def cases(log, measured=None):
    Path("given.log").write_text(log)
    tree = SourceTree([Path.cwd()])
    sites = read_logs([Path("given.log")], tree, Progress()).observations[0].sites
    stacks = OwnFrames(tree, {})
    return [Case(each, stacks, {}, measured or Measured()) for each in faults_among(sites, stacks)]


@dataclass
class Scene:
    """The kernel is `k`. `// FAULT` marks the faulting line and `// FIX` the one to edit."""

    kernel: str
    host: str
    #: Bytes by the host's name; a shared array is `shared`.
    buffers: dict[str, int]
    #: By the kernel's name: a number, a buffer's name, or an address.
    arguments: dict[str, int | str]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    buffer: str
    #: The elements that the thread at (x, y) of the grid goes to, in order.
    elements: Callable[[int, int], Iterable[int]]
    access: str = "write"
    width: int = 4
    shared_bytes: int = 0
    #: The bytes that the host wrote at the start of a buffer.
    written: dict[str, int] = field(default_factory=dict)
    is_uninitialized: bool = False
    dump: FaultingThread | None = None
    #: The line of `main`, where another function launches the kernel.
    caller: str | None = None

    def address_of(self, name):
        sizes = list(self.buffers.values())[: list(self.buffers).index(name)]
        return (
            _SHARED_START
            if name == "shared"
            else BASE + sum(-(-s // 512) * 512 + 512 for s in sizes)
        )

    def explain(self, *, is_recorded=True):
        return diagnose(self.case(is_recorded=is_recorded))

    def case(self, *, is_recorded=True):
        Path("app.cu").write_text(self.kernel + MAIN.format(host=self.host))
        log = whole_log(*islice(self._records(), 40))
        (case,) = cases(log, self._measured() if is_recorded else None)
        return case

    def _records(self):
        (gx, gy), (bx, by) = (*self.grid, 1)[:2], (*self.block, 1)[:2]
        start = self.address_of(self.buffer)
        for j, i, y, x in product(range(gy), range(gx), range(by), range(bx)):
            addresses = (start + e * self.width for e in self.elements(i * bx + x, j * by + y))
            if (address := next(filter(self._is_reported, addresses), None)) is not None:
                yield self._record(address, f"({x},{y},0)", f"({i},{j},0)")

    def _is_reported(self, address):
        if self.is_uninitialized:
            return address - self.address_of(self.buffer) >= self.written.get(self.buffer, 0)
        return not any(start <= address <= start + size - self.width for start, size in self._live)

    @property
    def _live(self):
        live = (name for name in self.buffers if f"cudaFree({name})" not in self.host)
        return [(self.address_of(name), self.buffers[name]) for name in live]

    def _record(self, address, thread, block):
        space = "shared" if self.buffer == "shared" else "global"
        what = f"Invalid __{space}__ {self.access} of size {self.width} bytes"
        where = f"Access to {address:#x} is out of bounds"
        if self.is_uninitialized:
            what, where = (
                "Uninitialized __global__ memory read of size 4 bytes",
                f"Address {address:#x}",
            )
        elif space == "global":
            start, size = min(self._live, key=lambda s: max(s[0] - address, address - sum(s)))
            side = f"{start - address} bytes before" if address < start else "1 bytes after"
            where += (
                f"\n    and is {side} the nearest allocation at {start:#x} of size {size} bytes"
            )
        outer = (
            f"\n        Host Frame: main in app.cu:{line_of(self.caller)} [0x1] in app"
            if self.caller
            else ""
        )
        return marked(f"""
{what}
    at k()+0xa0 in app.cu:{line_of("// FAULT")}
    by thread {thread} in block {block}
    {where}
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: main in app.cu:{line_of(" k<<<")} [0x8d0d] in app{outer}
""")

    def _measured(self):
        def at(mark):
            return (Frame("main", "app.cu", line_of(mark)),)

        def buffer(name, size):
            by = "memset" if f"cudaMemset({name}," in self.host else "copy"
            mark = f"cudaMem{'set' if by == 'memset' else 'cpy'}({name},"
            writes = (
                [HostWrite(by, 0, self.written[name], at(mark))] if name in self.written else []
            )
            freed = at(f"cudaFree({name})") if f"cudaFree({name})" in self.host else None
            made = at(f"(&{name},")
            return MeasuredBuffer(
                self.address_of(name), size, "device", made, freed, None, (*writes,)
            )

        values = tuple(
            Value(name, None, "", self.address_of(value) if isinstance(value, str) else value)
            for name, value in self.arguments.items()
        )
        grid, block = (*self.grid, 1, 1)[:3], (*self.block, 1, 1)[:3]
        return Measured(
            thread=self.dump,
            launch=MeasuredLaunch("k", grid, block, self.shared_bytes, values, at(" k<<<")),
            buffers=tuple(buffer(*each) for each in self.buffers.items() if each[0] != "shared"),
        )
