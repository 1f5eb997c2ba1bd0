"""Faults of objects that hold a device pointer."""

from pathlib import Path

import pytest

from sanitize_runner.diagnosis import diagnose
from sanitize_runner.model.measured import Measured, MeasuredBuffer, MeasuredCall, MeasuredLaunch
from sanitize_runner.model.records import Frame
from sanitize_runner.model.values import Value
from tests.diagnosis.scene import cases, line_of
from tests.fixes.lines import offered
from tests.support import BASE, bad_access, failed_call, marked, whole_log

POOL = """struct View { float* x; float* y; };
struct Pool {
  float* p;
  Pool() { cudaMalloc(&p, 400); }  // MADE
  ~Pool() { cudaFree(p); }  // DESTROYED
  float* data() const { return p; }
  void grow() { cudaFree(p); cudaMalloc(&p, 800); }  // GROWN
  void drop() { cudaFree(p); }  // DROPPED
  View view() const { return {nullptr, p}; }
};
__global__ void k(float* v) { *v = 1; }  // PLAIN
__global__ void both(View v) { *v.x = *v.y; }  // VIEWED
void show(Pool pool) {}
float* upload(float* h) { float* d; cudaMalloc(&d, 400); cudaMemcpy(d, h, 400, kind); return d; }
int main() {
"""


def stack(*frames):
    return tuple(Frame(name, "app.cu", line_of(mark)) for name, mark in frames)


def write(host, before=""):
    Path("app.cu").write_text(f"{before}{POOL}{host}\n}}\n")


def freed_by(*frames):
    return (
        MeasuredBuffer(BASE, 400, "device", stack(("Pool::Pool()", "// MADE")), stack(*frames)),
    )


def outcome(record, measured):
    (case,) = cases(whole_log(record), measured)
    return diagnose(case).hypotheses[0].reason, offered(case)[0]


@pytest.mark.parametrize(
    ("call", "first", "expected"),
    [
        ("show(pool);", ("Pool::~Pool()", "// DESTROYED"), "void show(const Pool& pool) {}"),
        ("pool.drop();", ("Pool::drop()", "// DROPPED"), "{ cudaFree(p); p = nullptr; }"),
    ],
)
def test_a_destructor_frees_what_is_already_freed(call, first, expected):
    write(f"Pool pool;\n{call}  // CALL")
    frames = [f"Pool::~Pool() in app.cu:{line_of('// DESTROYED')} [0x1] in app"]
    measured = Measured(buffers=freed_by(first, ("main", "// CALL")), call=MeasuredCall(BASE))
    _, patch = outcome(failed_call("cudaFree", "cudaErrorInvalidValue", 1, frames), measured)
    assert expected in patch


@pytest.mark.parametrize(
    "host",
    [
        "float* live = pool.data();\npool.grow();",
        "float* live = pool.data();\nif (stats.full()) pool.grow();",
        "float* first = pool.data();\nfloat* live = first;\npool.grow();",
    ],
)
def test_a_pointer_that_was_taken_before_its_owner_grew(host):
    write(f"Pool pool;\n{host}  // CALL\nk<<<1, 1>>>(live);")
    launch = MeasuredLaunch("k", (1, 1, 1), (1, 1, 1), 0, (Value("v", None, "", BASE),), ())
    buffers = freed_by(("Pool::grow()", "// GROWN"), ("main", "// CALL"))
    record = bad_access(
        line_of("// PLAIN"), thread=0, offset=0, kernel="k", launch=line_of("(live)")
    )
    expected = "stale-pointer", "k<<<1, 1>>>(pool.data());"
    assert outcome(record, Measured(buffers=buffers, launch=launch)) == expected


@pytest.mark.parametrize(
    ("taken", "expected"),
    [
        ("View v{nullptr, pool.data()};", "v.y = pool.data();"),
        ("View v; v.y = pool.data();", "v.y = pool.data();"),
        ("View v = pool.view();", "both<<<1, 1>>>(pool.view());"),
    ],
)
def test_a_struct_that_was_filled_before_the_owner_grew(taken, expected):
    write(f"Pool pool;\n{taken}\npool.grow();  // CALL\nboth<<<1, 1>>>(v);")
    launch = MeasuredLaunch("both", (1, 1, 1), (1, 1, 1), 0, (Value("v.y", None, "", BASE),), ())
    buffers = freed_by(("Pool::grow()", "// GROWN"), ("main", "// CALL"))
    where = dict(kernel="both", launch=line_of(">>>(v)"), access="read")
    record = bad_access(line_of("// VIEWED"), thread=0, offset=0, **where)
    assert outcome(record, Measured(buffers=buffers, launch=launch)) == ("stale-pointer", expected)


def test_a_field_that_still_points_to_the_host():
    write(
        "float xs[100], ys[100];\n"
        "View host{xs, ys}, v = host;\nv.x = upload(xs);\nboth<<<1, 1>>>(v);"
    )
    record = marked(f"""
Invalid __global__ read of size 4 bytes
    at both(View)+0xa0 in app.cu:{line_of("// VIEWED")}
    by thread (0,0,0) in block (0,0,0)
    Access to 0x7ffd00001000 is out of bounds
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: main in app.cu:{line_of("both<<<")} [0x8d0d] in app
""")
    assert outcome(record, None) == ("host-field", "v.y = upload(ys);")


def test_a_move_assignment_that_keeps_the_pointer():
    write("Pool pool, next;\npool = std::move(next);  // CALL")
    moving = "Pool& operator=(Pool&& other) { p = other.p; return *this; }\n  void drop"
    Path("app.cu").write_text(Path("app.cu").read_text().replace("void drop", moving))
    frames = [f"Pool::~Pool() in app.cu:{line_of('// DESTROYED')} [0x1] in app"]
    measured = Measured(
        buffers=freed_by(("Pool::~Pool()", "// DESTROYED")), call=MeasuredCall(BASE)
    )
    _, patch = outcome(failed_call("cudaFree", "cudaErrorInvalidValue", 1, frames), measured)
    assert "p = other.p; other.p = nullptr; return *this;" in patch


@pytest.mark.parametrize(("field", "name"), [("ptr_", "owner"), ("levels_", "owner.levels_")])
def test_a_buffer_goes_by_its_owners_name_unless_its_field_says_more(field, name):
    write(
        f"Owner owner;\ncudaMalloc(&owner.{field}, 40);\nk<<<1, 1>>>(owner.{field} + 10);",
        before=f"struct Owner {{ float* {field}; ~Owner() {{}} }};\n",
    )
    record = bad_access(line_of("// PLAIN"), thread=0, kernel="k", launch=line_of("+ 10"))
    (case,) = cases(whole_log(record))
    assert diagnose(case).culprit.host_name == name
