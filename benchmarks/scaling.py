"""Times `sanitize-runner parse` on jobs of two sizes, one ten times the other.

scaling.py [JOB...]     the default is all of them
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

COMMAND = Path(sys.executable).with_name("sanitize-runner")
ROUNDS = 3

OVERRUN = """\
Invalid __global__ write of size 4 bytes
    at {kernel}(float *, int)+{pc:#x} in app.cu:{line}
    by thread (16,0,0) in block (0,0,0)
    Access to 0x7f5a4a800040 is out of bounds
    and is 1 bytes after the nearest allocation at 0x7f5a4a800000 of size 64 bytes
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: {caller} in app.cu:{call} [0x8d31] in app
"""
RACE = """\
Error: Race reported between Write access at k(int *)+{0:#x} in app.cu:{0}
    and Read access at k(int *)+{1:#x} in app.cu:{1} [256 hazards]
"""
KERNEL_AND_LAUNCHER = """\
__global__ void k{n}(float* v, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) v[i] = {n};
}}
void run{n}() {{
  float* v;
  cudaMalloc(&v, 16 * sizeof(float));
  k{n}<<<1, 256>>>(v, 16);
  cudaFree(v);
}}
"""
LONG_KERNEL = """\
__global__ void k(float* v, int n) {{
{body}}}
int main() {{
  float* v;
  cudaMalloc(&v, 16 * sizeof(float));
  k<<<1, 256>>>(v, 16);
}}
"""


def write_log(records: Iterable[str]) -> None:
    text = "\n".join(["COMPUTE-SANITIZER", *records, "ERROR SUMMARY: 1 error"])
    Path("given.log").write_text("".join(f"========= {line}\n" for line in text.split("\n")))


def write_overruns(size: int) -> None:
    write_log(
        OVERRUN.format(kernel=f"k{n}", pc=128, line=10 * n + 3, caller=f"run{n}()", call=10 * n + 8)
        for n in range(size)
    )


def kernels(size: int) -> list[str]:
    """Faulty kernels in one source"""
    Path("app.cu").write_text("".join(KERNEL_AND_LAUNCHER.format(n=n) for n in range(size)))
    write_overruns(size)
    return []


def races(size: int) -> list[str]:
    """Races, each linked to the next"""
    write_log(RACE.format(n + 1, n + 2) for n in range(size))
    return []


def suppressions(size: int) -> list[str]:
    """Findings, and as many suppressions"""
    rules = (f'[[suppress]]\nfunction = "k{n}(*"\nreason = "r"\n' for n in range(size))
    Path("sanitize-runner.toml").write_text("".join(rules))
    write_overruns(size)
    return []


def wildcards(size: int) -> list[str]:
    """The same, each of the form `*name*`"""
    rules = (f'[[suppress]]\nfunction = "*k{n}(*"\nreason = "r"\n' for n in range(size))
    Path("sanitize-runner.toml").write_text("".join(rules))
    write_overruns(size)
    return []


def baseline(size: int) -> list[str]:
    """Findings, all in the baseline"""
    write_overruns(size)
    cpu_seconds(["--json", "baseline.json"])
    return ["--baseline", "baseline.json"]


def lines(size: int) -> list[str]:
    """Faulty lines in one kernel"""
    body = "".join(f"  v[threadIdx.x] = {n};\n" for n in range(size))
    Path("app.cu").write_text(LONG_KERNEL.format(body=body))
    write_log(
        OVERRUN.format(kernel="k", pc=16 * n, line=n + 2, caller="main", call=size + 6)
        for n in range(size)
    )
    return []


JOBS = {kernels: 100, lines: 200, races: 200, suppressions: 200, wildcards: 200, baseline: 200}


def cpu_seconds(options: list[str]) -> float:
    command = [COMMAND, "parse", "--json", "report.json", *options, "given.log"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1, 3):
        sys.exit(f"{command} ended with {child.returncode}")
    return usage.ru_utime + usage.ru_stime


def least_seconds(job: Callable[[int], list[str]], size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        options = job(size)
        return min(cpu_seconds(options) for _ in range(ROUNDS))


def main() -> None:
    print("| Job | Size | Size 1 | That size | Ten times it | Growth |\n" + "|---" * 6 + "|")
    for job, size in JOBS.items():
        if job.__name__ in (sys.argv[1:] or [job.__name__]):
            one, small, large = (least_seconds(job, each) for each in (1, size, 10 * size))
            print(
                f"| {job.__doc__} | {size} | {one:.2f} s | {small:.2f} s | {large:.2f} s "
                f"| {(large - one) / (small - one):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
