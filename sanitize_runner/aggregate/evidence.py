"""What all the records of one site say together, gathered in constant space."""

from dataclasses import dataclass, field

from sanitize_runner.model.records import Allocation, Hit
from sanitize_runner.model.vocabulary import Index3

MAX_HITS = 128
_MAX_BUFFERS = 8
_MAX_STEPS = 16


@dataclass(slots=True)
class Reach:
    """The bad accesses that have one nearest allocation."""

    lowest: int
    highest: int
    #: Who made the lowest of them.
    block: Index3 | None
    thread: Index3 | None


@dataclass(slots=True)
class Evidence:
    count: int = 0
    #: Of the first records.
    hits: list[Hit] = field(default_factory=list)
    reaches: dict[Allocation | None, Reach] = field(default_factory=dict)
    #: How often each distance in bytes lay between the addresses of neighbouring threads.
    steps: dict[int, int] = field(default_factory=dict)
    #: Up to two values of the block's x: enough to tell one from many.
    block_columns: set[int] = field(default_factory=set)
    #: Block, thread along x and address of the record before.
    _last: tuple[Index3 | None, int, int] = None, -1, 0

    def add(self, hits: list[Hit]) -> None:
        self.count += len(hits)
        if (room := MAX_HITS - len(self.hits)) > 0:
            self.hits += hits[:room]
        reaches, steps = self.reaches, self.steps
        last_block, last_column, last_address = self._last
        for block, thread, address, allocation in hits:
            if address is None:
                continue
            reach = reaches.get(allocation)
            if reach is None:
                if len(reaches) < _MAX_BUFFERS:
                    reaches[allocation] = Reach(address, address, block, thread)
            elif address > reach.highest:
                reach.highest = address
            elif address < reach.lowest:
                reach.lowest, reach.block, reach.thread = address, block, thread
            column = thread[0] if thread else -1
            apart = column - last_column
            if block != last_block:
                if block and len(self.block_columns) < 2:
                    self.block_columns.add(block[0])
            elif apart == 1 or apart == -1:
                step = (address - last_address) * apart
                if step in steps or len(steps) < _MAX_STEPS:
                    steps[step] = steps.get(step, 0) + 1
            last_block, last_column, last_address = block, column, address
        self._last = last_block, last_column, last_address

    def merge(self, other: "Evidence") -> None:
        self.count += other.count
        self.hits = (self.hits + other.hits)[:MAX_HITS]
        for step, votes in other.steps.items():
            self.steps[step] = self.steps.get(step, 0) + votes
        self.block_columns |= other.block_columns
        for allocation, theirs in other.reaches.items():
            ours = self.reaches.get(allocation, theirs)
            low = min(ours, theirs, key=lambda reach: reach.lowest)
            highest = max(ours.highest, theirs.highest)
            self.reaches[allocation] = Reach(low.lowest, highest, low.block, low.thread)

    @property
    def step(self) -> int | None:
        """The distance from thread to thread, where most neighbours agree on one."""
        total = sum(self.steps.values())
        return next((step for step, votes in self.steps.items() if votes * 3 >= total * 2), None)
