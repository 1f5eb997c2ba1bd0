"""`pytest --sanitize`: starts the same pytest again, through `sanitize-runner run`.

Every pytest of this environment loads this file, so it imports next to nothing.
"""

import os
import sys

import pytest

_SWITCH, _OPTIONS = "--sanitize", "--sanitize-args"
#: Every process that a check starts inherits this.
_IN_A_CHECK = "SANITIZE_RUNNER_PROCESS"
_REFUSED, _INCOMPLETE = 2, 3


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sanitize-runner")
    group.addoption(_SWITCH, action="store_true", help="Check each test with compute-sanitizer.")
    group.addoption(
        _OPTIONS,
        default="",
        metavar="OPTIONS",
        help=f"Options of `sanitize-runner run`, as in {_OPTIONS}='--html report.html'.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not config.getoption(_SWITCH) or _IN_A_CHECK in os.environ:
        return None
    if any(map(config.getoption, ("help", "version", "collectonly", "markers", "showfixtures"))):
        return None
    import shlex

    try:
        options = shlex.split(config.getoption(_OPTIONS))
    except ValueError as error:
        raise pytest.UsageError(f"{_OPTIONS}: {error}") from error
    return _check([*options, "--", *_this_pytest(config)], config.invocation_params.dir)


def _this_pytest(config: pytest.Config) -> list[str]:
    """Without our options, so that a baseline's job is the same whatever they are."""
    # `python -m` puts the current folder on the path, and the script does not.
    is_script = sys.argv[0].rpartition("/")[2] in ("pytest", "py.test")
    command = (
        [str(config.invocation_params.dir / sys.argv[0])]
        if is_script
        else [sys.executable, "-m", "pytest"]
    )
    words = map(str, config.invocation_params.args)
    for word in words:
        if word == _OPTIONS:
            next(words)
        elif word.partition("=")[0] not in (_SWITCH, _OPTIONS):
            command.append(word)
    return command


def _check(words: list[str], folder: os.PathLike[str]) -> int:
    import signal
    import subprocess
    import tempfile
    import threading

    from sanitize_runner.guest.pytest_front import STATUS_FILE

    with tempfile.NamedTemporaryFile() as status:
        run = [sys.executable, "-m", "sanitize_runner", "run", *words]
        check = subprocess.Popen(run, cwd=folder, env={**os.environ, STATUS_FILE: status.name})
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
        earlier = {n: signal.signal(n, lambda sent, _: check.send_signal(sent)) for n in numbers}
        check.wait()
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if check.returncode == _INCOMPLETE:  # pytest's own code says better why
            return int(status.read() or 0) or _INCOMPLETE
    return pytest.ExitCode.USAGE_ERROR if check.returncode == _REFUSED else check.returncode
