"""Builds one record from the named facts that the text grammar and the XML reader both give."""

from collections.abc import Mapping
from functools import lru_cache

from sanitize_runner.logs import frames, grammar
from sanitize_runner.logs.flaws import flaw_in
from sanitize_runner.logs.recorder_frames import launch_moment, without_recorder
from sanitize_runner.model.records import Allocation, Frame, Message, RaceAccess, Record
from sanitize_runner.model.vocabulary import Index3

MAX_FRAMES = 1000  # runaway recursion prints one frame for each level


@lru_cache(maxsize=4096)
def index3(text: str) -> Index3:
    x, y, z, *_ = *map(int, text.replace(",", " ").split()), 0, 0
    return x, y, z


@lru_cache(maxsize=1024)
def allocation(base: str | None, size: str) -> Allocation | None:
    return Allocation(int(base, 16), grammar.number(size)) if base else None


class Draft:
    """An excerpt can begin below the headline, which is then None."""

    def __init__(self, headline: str | None) -> None:
        known = grammar.headline(headline) if headline else None
        if known:
            self.message = Message(known[0].kind, headline or "", gap=known[0].gap)
        elif headline is None:
            lost = "A record has lost its first lines"
            self.message = Message("notice", lost, gap="cut-log", is_headless=True)
        else:
            self.message = Message("unknown", headline, gap="unknown-message")
        self.record = Record(self.message, "")
        self.device_stack: list[Frame] = []
        self.host_stacks: list[list[Frame]] = []
        self.race: list[RaceAccess] = []
        if known:
            self.add(known[1].groupdict())

    def add(self, groups: Mapping[str, str | None]) -> None:
        facts = {name: value for name, value in groups.items() if value is not None}
        if "host_frame" in facts:
            self.add_host_frame(frames.host_frame(facts["host_frame"]))
        elif "module" in groups:
            if self.host_stacks and (stack := self.host_stacks[-1]):
                stack[-1] = frames.continued(stack[-1], facts.get("module", ""))
        elif "moment" in facts:
            self.message.is_at_launch |= not self.host_stacks and "launch" in facts["moment"]
            self.host_stacks.append([])
        else:
            self._add_to_message(facts)
            self._add_to_record(facts)

    def add_host_frame(self, frame: Frame) -> None:
        if not self.host_stacks:
            self.host_stacks.append([])
        self.host_stacks[-1].append(frame)

    def finish(self, text: str) -> Record:
        message, record = self.message, self.record
        if message.is_headless:
            self._guess_the_headline(text)
        if self.race and message.kind == "race":
            first = self.race[0]
            self.device_stack = self.device_stack or [first.frame]
            message.race, message.access = tuple(self.race[:MAX_FRAMES]), first.access
            record.thread = first.thread
        # cuda-memcheck repeats the faulting instruction as the first device frame.
        if len(self.device_stack) > 1 and self.device_stack[0] == self.device_stack[1]:
            del self.device_stack[1]
        message.device_stack = tuple(self.device_stack[:MAX_FRAMES])
        stacks = [tuple(stack[:MAX_FRAMES]) for stack in self.host_stacks[:2]]
        message.launch_moment = launch_moment(stacks[0]) if stacks else None
        message.host_stack, message.other_stack, *_ = *map(without_recorder, stacks), (), ()
        message.flaw = flaw_in(message.kind, message.problem)
        record.text = text
        return record

    def _guess_the_headline(self, text: str) -> None:
        message, record = self.message, self.record
        if kind := grammar.kind_by_details(text):
            message.kind, message.gap = kind, None
        if kind == "invalid-access" and (record.allocation or (record.address or 0) >> 32):
            message.space = "global"  # the other spaces have 32-bit addresses
        if not kind and self.device_stack:
            message.headline = text.replace(grammar.MARKER, "").partition("Saved host")[0].strip()

    def _add_to_message(self, facts: Mapping[str, str]) -> None:
        message = self.message
        message.space = facts.get("space", message.space)
        if "access" in facts:
            message.access = grammar.ACCESSES.get(facts["access"].rpartition(" ")[2])
        message.error = facts.get("error", message.error)
        message.launched = facts.get("launched", message.launched)
        if "api" in facts:
            message.api = facts["api"].replace("Memcopy", "Memcpy")  # misspelt until CUDA 12
        if "size" in facts:
            message.size = grammar.number(facts["size"])
        if "code" in facts:
            message.code = int(facts["code"])
        if facts.get("level", "").lower().startswith(("warn", "info")):
            message.severity = "warning"
        if "launch" in facts:
            message.launch = "filtered" if "filtered" in facts["problem"] else "checked"
        problem = facts.get("problem") or facts.get("text") or facts.get("state", "")
        message.problem = message.problem or problem.strip(" .").removeprefix("is ")

    def _add_to_record(self, facts: Mapping[str, str]) -> None:
        record = self.record
        if "thread" in facts:
            record.thread = index3(facts["thread"])
        if "block" in facts:
            record.block = index3(facts["block"])
        if "address" in facts and record.address is None:
            record.address = int(facts["address"], 16)
        if "base" in facts:
            record.allocation = allocation(facts["base"], facts["extent"])
        if "device_frame" in facts:
            self.device_stack.append(frames.device_frame(facts["device_frame"]))
        if "side" in facts:
            place, hazards = facts["side_at"], None
            if found := grammar.HAZARD_COUNT.search(place):
                place, hazards = place[: found.start()], grammar.number(found[1])
            thread = index3(facts["side_thread"]) if "side_thread" in facts else None
            access = facts["side"].lower()
            self.race.append(RaceAccess(access, frames.device_frame(place), thread, hazards))
