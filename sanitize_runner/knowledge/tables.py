"""Loads the TOML tables that lie beside this file."""

from pathlib import Path
from typing import Any

import tomli


def load(name: str) -> dict[str, Any]:
    return tomli.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
