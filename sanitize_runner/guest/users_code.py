"""Tells the program's own Python files from those of its libraries."""

import os
import re
from functools import lru_cache

_NOT_THE_USERS = re.compile(
    r"^<|/(?:site|dist)-packages/|/_sanitize_runner/|/torchinductor_|/\.triton/"
    rf"|^{re.escape(os.path.dirname(os.__file__))}/"
)


@lru_cache(maxsize=None)
def is_the_users(file: str) -> bool:
    return not _NOT_THE_USERS.search(file)
