"""Python imports this as it starts, from a folder that we have put on PYTHONPATH.

Any Python that the program starts does so, and so this file must run on all of them.
"""

import os
import sys
from importlib import import_module

_folder = os.path.dirname(__file__)
if sys.version_info >= (3, 8):  # noqa: UP036
    import_module("_sanitize_runner.startup").start(_folder)

# The environment's own file of this name must still run, and must be the one that is imported.
sys.path[:] = [each for each in sys.path if each != _folder]
_ours = sys.modules.pop(__name__)
try:
    import_module(__name__)
except ImportError as error:
    if __name__ not in str(error):
        raise
finally:
    sys.modules.setdefault(__name__, _ours)
