"""Patches of real files, and reports that hold them."""

from pathlib import Path

from sanitize_runner import Diagnosis, Finding, Location, Report, diffs
from sanitize_runner.model.patches import Patch

SOURCE = b"void fill(int* v, int n) {\n\tint i = threadIdx.x;\n\n\tif (i <= n) v[i] = 1; \n}\n"
CHECKS = ["builds", "the fault is gone", "exit code 0"]


def patch_of(old=b"<=", new=b"<", *, source=SOURCE, name="app.cu", status="verified", **facts):
    """Writes the unpatched file too."""
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(source)
    folder = diffs.folder_for([path])
    content = diffs.unified({path: diffs.Change(source, source.replace(old, new))}, folder)
    usual = {
        "summary": "Stop at `n`.",
        "cause": "off-by-one",
        "checked": CHECKS if status == "verified" else [],
        "folder": None if folder == Path.cwd() else str(folder),
    }
    return Patch.of(content, status=status, **usual | facts)


def finding_with(patch=None, *alternatives, name="fill", **facts):
    usual = {
        "id": name,
        "kind": "invalid-access",
        "severity": "error",
        "title": f"Out-of-bounds write in {name}()",
        "count": 1,
        "location": Location(file="app.cu", line=4),
        "diagnosis": Diagnosis(
            cause="off-by-one", confidence="likely", summary="One too far.", fix="Stop sooner."
        ),
    }
    return Finding(patch=patch, alternatives=list(alternatives), **usual | facts)


def report_with(*findings, **facts):
    return Report(findings=list(findings), verdict="findings", gate="fail", **facts)


def of_every_sort():
    """A verified patch for two findings, an untested one, a choice and a rejected one."""
    verified = patch_of()
    wider = patch_of(b"int n", b"long n", status="untested", summary="Widen `n`.")
    zero = patch_of(b"= 1", b"= 0", status="rejected", summary="Store 0.", checked=["it crashes"])
    return report_with(
        finding_with(verified, wider, zero),
        finding_with(verified, name="scale"),
        finding_with(patch_of(b".x", b".y", status="untested", summary="Use `y`."), name="turn"),
        finding_with(
            None,
            patch_of(b"v[i]", b"v[0]", summary="Take the first."),
            patch_of(b"v[i]", b"v[n]", summary="Take the last."),
            name="pick",
        ),
    )
