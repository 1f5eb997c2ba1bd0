"""The target as a process: its arguments, its input and output, and its end."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from sanitize_runner import load_report
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.supervise import Streams, supervise
from sanitize_runner.process.transcript import Transcript
from tests.support import COMMAND, reasons

CLEAN, FAULT = "clean/memcheck-deep.log", "off_by_one/memcheck-deep.log"
STUBBORN = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
    if not os.fork():
        open("pid.part", "w").write(str(os.getpid()))
        os.rename("pid.part", "pid")
        time.sleep(100)
    os._exit(0)
time.sleep(100)
"""


def python(code, *arguments):
    return sys.executable, "-c", code, *arguments


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_arguments_arrive_intact_and_stdin_is_kept(sanitizer):
    words = ["a b", "'\"", "100%", "%p", "$HOME", "--json", "--", "", "é"]
    code = "import json, sys; print(json.dumps([sys.stdin.read(), *sys.argv[1:]]))"
    done = sanitizer.plays(CLEAN, runs=True).run(*python(code, *words), input="typed")
    assert json.loads(done.stdout.splitlines()[0]) == ["typed", *words]


def test_every_pass_gets_the_same_stdin(sanitizer):
    code = "import sys; open('sizes', 'a').write(f'{len(sys.stdin.read())} ')"
    sanitizer.plays(CLEAN, runs=True).run(
        "--tool", "all", "--jobs", 2, *python(code), input="x" * 300_000
    )
    assert Path("sizes").read_text().split() == ["300000"] * 4


def test_stdin_that_never_ends_does_not_hold_a_pass_up(sanitizer):
    reader, writer = os.pipe()
    assert (
        sanitizer.plays(CLEAN, runs=True).run("--repeat", 2, "true", stdin=reader).returncode == 0
    )
    os.close(writer)
    os.close(reader)


def test_only_the_end_of_the_output_is_kept(sanitizer):
    report = sanitizer.plays(CLEAN, runs=True).report(*python("print('x' * 9_000_000 + 'end')"))
    assert report.runs[0].output_tail == "x" * 4092 + "end\n"


def test_a_timeout_ends_the_whole_tree_and_keeps_the_finding(sanitizer):
    report = sanitizer.plays(FAULT, runs=True).report("--timeout", 4, *python(STUBBORN))
    assert [finding.kind for finding in report.findings] == ["invalid-access"]
    assert reasons(report)[0] == "timeout"
    assert is_gone(int(Path("pid").read_text()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_ends_the_tree_and_still_writes_the_report(sanitizer, number, send):
    sanitizer.plays(CLEAN, runs=True)
    words = ["run", "--sanitizer", sanitizer.path, "--json", "r.json", *python(STUBBORN)]
    with subprocess.Popen([COMMAND, *words], start_new_session=True) as child:
        while not Path("pid").exists() and child.poll() is None:
            time.sleep(0.05)
        send(child.pid, number)
    report = load_report("r.json")
    assert (child.returncode, reasons(report), report.findings) == (3, ["interrupted"], [])
    assert is_gone(int(Path("pid").read_text()))


@pytest.mark.parametrize(
    ("code", "options", "verdict", "gaps"),
    [
        ("exit(3)", [], "inconclusive", ["failing-exit"]),
        ("exit(3)", ["--expect-exit", 3], "clean", []),
        ("exit(0)", ["--expect-exit", 3], "inconclusive", ["failing-exit"]),
        ("import os; os.abort()", [], "findings", ["crashed"]),
        ("import os; os.abort()", ["--expect-exit", 6], "findings", ["crashed"]),
        ("import os; os.kill(os.getpid(), 9)", [], "inconclusive", ["killed"]),
        ("import os; os.kill(os.getppid(), 11)", [], "inconclusive", ["crashed"]),
    ],
)
def test_how_the_target_ends(sanitizer, code, options, verdict, gaps):
    report = sanitizer.plays(CLEAN, runs=True).report(*options, *python(code))
    assert (report.verdict, reasons(report)) == (verdict, gaps)


def test_a_reader_that_leaves_early_loses_no_file(sanitizer):
    sanitizer.plays(FAULT, runs=True)
    words = [
        "run",
        "--sanitizer",
        sanitizer.path,
        "--json",
        "r.json",
        *python("print('x\\n' * 999_999)"),
    ]
    with subprocess.Popen(
        [COMMAND, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.close()
        assert b"Traceback" not in child.stderr.read()
    assert (child.returncode, len(load_report("r.json").findings)) == (1, 1)


def test_a_signal_during_the_build_ends_the_compiler_and_writes_the_report(sanitizer):
    Path("a.cu").touch()
    Path("nvcc").write_text('#!/bin/sh\n[ "$1" = --version ] && exit\necho $$ > pid\nsleep 100\n')
    Path("nvcc").chmod(0o755)
    words = ["run", "--sanitizer", sanitizer.path, "--nvcc", "./nvcc", "--json", "r.json", "a.cu"]
    with subprocess.Popen([COMMAND, *words]) as child:
        while not Path("pid").exists() and child.poll() is None:
            time.sleep(0.05)
        child.terminate()
    assert (child.returncode, reasons(load_report("r.json"))) == (3, ["interrupted"])
    assert list(Path(os.environ["TMPDIR"]).iterdir()) == []


@pytest.mark.parametrize(
    "output", ["'{}\\n' + 'step\\n' * 50_000", "'x' * 70_000 + '{}' + 'x' * 70_000"]
)
def test_a_fault_counts_wherever_in_the_output_it_stands(sanitizer, output):
    code = f"print({output.format('CUDA error: an illegal memory access was encountered')})"
    assert reasons(sanitizer.plays(CLEAN, runs=True).report(*python(code))) == ["unreported-fault"]


def test_input_that_cannot_be_kept_whole_is_said_to_be_cut(sanitizer):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    sanitizer.plays(CLEAN, runs=True)
    report = sanitizer.report("--tool=all", "wc", input="x" * 300_000, preexec_fn=limit)
    assert reasons(report) == ["cut-input"]


def test_a_slow_reader_gets_all_of_the_output():
    reader, writer = os.pipe()
    received = []

    def read_late():
        time.sleep(4)
        with os.fdopen(reader, "rb") as pipe:
            received.append(len(pipe.read()))

    late = threading.Thread(target=read_late)
    late.start()
    command = ["head", "-c", "120000", "/dev/zero"]
    streams = Streams(stdout=writer)
    supervise(command, variables={}, transcript=Transcript(), stop=Stop(), streams=streams)
    os.close(writer)
    late.join()
    assert received == [120_000]


def test_a_daemon_that_keeps_writing_does_not_hold_us_up():
    transcript = Transcript()
    ended = supervise(
        ["sh", "-c", "yes & exit 3"], variables={}, transcript=transcript, stop=Stop()
    )
    assert ended.code == 3


def test_the_target_does_not_outlive_our_being_killed(sanitizer):
    sanitizer.plays(CLEAN, runs=True)
    words = ["run", "--sanitizer", sanitizer.path, *python(STUBBORN)]
    with subprocess.Popen([COMMAND, *words]) as child:
        while not Path("pid").exists() and child.poll() is None:
            time.sleep(0.05)
        child.kill()
    target, deadline = int(Path("pid").read_text()), time.monotonic() + 60
    while not is_gone(target) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert is_gone(target)
