"""Has each framework set up for the check as the program imports it."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from . import graphs, launches, line_info, loaded_files, pools, tracer
from .imports import Watcher
from .signs import ENTERED, IMPORTED, KEEP_POOLS, POOL_OFF, Signs

_FRAMEWORKS = ("torch", "jax", "tensorflow", *pools.SWITCHES)


def start(folder: str) -> None:
    signs, watcher = Signs(f"{folder}/signs"), Watcher()

    def enter() -> None:
        signs.give(ENTERED, os.getpid())

    enter()
    os.register_at_fork(after_in_child=enter)
    loaded_files.list_at_exit()
    for name in _FRAMEWORKS:
        watcher.after(name, partial(_turn_its_pool_off, name, signs))
    watcher.after("torch", partial(graphs.turn_off, signs))
    for switches in (line_info.SWITCHES, launches.SWITCHES, tracer.SWITCHES):
        for name, switch in switches.items():
            watcher.after(name, switch)


def _turn_its_pool_off(name: str, signs: Signs, module: Any) -> None:
    signs.give(IMPORTED, name)
    if name in pools.SWITCHES and not signs.has(KEEP_POOLS):
        pools.SWITCHES[name](module, signs)
        signs.give(POOL_OFF, name)
