"""Calls a function once the program has imported a module, without importing it ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    Action = Callable[[Any], None]


class Watcher:
    """A finder that finds nothing by itself, but wraps the loader that the others find."""

    def __init__(self) -> None:
        self._actions: dict[str, list[Action]] = {}
        self._is_asking: set[str] = set()
        sys.meta_path.insert(0, self)

    def after(self, name: str, action: Action) -> None:
        self._actions.setdefault(name, []).append(action)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self._actions or name in self._is_asking:
            return None
        self._is_asking.add(name)
        try:
            spec = find_spec(name)
        finally:
            self._is_asking.remove(name)
        if spec and hasattr(spec.loader, "exec_module"):
            wrapped: Any = _Loader(spec, self._actions[name])
            spec.loader = wrapped
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec, actions: list[Action]) -> None:
        self._spec, self._actions = spec, actions
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for action in self._actions:
            try:
                action(module)
            except Exception as error:  # another version of the framework must still run
                print(
                    f"sanitize-runner: cannot set {module.__name__} up: {error!r}", file=sys.stderr
                )
