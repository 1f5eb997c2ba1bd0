"""An index that data goes into, where the data is not what is wrong."""

import pytest

from tests.diagnosis.scene import line_of
from tests.diagnosis.scenes import A, B, I, below, gather, plane, row
from tests.fixes.lines import offered

KEY = f"{I} int key = ((const int*)in)[i];"
#: The reason, and the scene.
CASES = {
    "scaled-data: a hash that is held in a signed int": row(
        f"{KEY}\nint h = key * 2654435761u;  // FIX\nout[h % len] = 1;  // FAULT",
        below(3, lambda i: -20 - i),
    ),
    "one-sided-guard: on a place that is read": row(
        f"{KEY} int at = key + i;\nif (at >= len) return;  // FIX\nout[at] = 1;  // FAULT",
        below(3, lambda i: i - 7),
    ),
    "unchecked-counter: that one thread draws for its block": row(
        """__shared__ int next; if (threadIdx.x == 0) next = atomicAdd((int*)in, 1);
        __syncthreads();
        out[next] = 1;  // FAULT // FIX""",
        below(1, lambda i: 103),
    ),
    "top-value: where the float becomes an index": row(
        f"{I} float lit = __saturatef(in[i]);\nint band = (int)(lit * len);  // FIX\n"
        "out[band] = 1;  // FAULT",
        below(1, lambda i: 100),
    ),
    "counts-down-from-count: that is read": row(
        f"{KEY}\nfor (int year = key; year >= 0; --year)  // FIX\nout[year] = 1;  // FAULT",
        below(2, lambda i: 100),
    ),
    "one-based-in-a-row": row(
        f"{KEY}  // FIX\nif (i < 10) out[i * 10 + key] = 1;  // FAULT",
        lambda i: [100] * (i == 9),
    ),
    "wrong-stride: of a table whose column is read": plane(
        "int s = threadIdx.x + 8 * blockIdx.x; if (s >= w || blockIdx.y >= h) return;\n"
        "out[s * h + ((const int*)in)[blockIdx.y]] = 1;  // FAULT // FIX",
        lambda x, _: [x * 30 + 3] * (x < 20),
        buffers=dict(a=1600, b=2400),
    ),
    "stride-in-bytes": row(
        f"{KEY}\nout[key * len] = 1;  // FAULT",
        below(1, lambda i: 6 * 20),
        f"{A}\n{B}\nint step = 5 * sizeof(float);  // FIX\n k<<<2, 64>>>(a, b, step);",
        arguments={"out": "a", "in": "b", "len": 20},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_reason_and_its_line(name):
    chosen = CASES[name].explain().hypotheses[0]
    assert (chosen.reason, chosen.confidence) == (name.partition(":")[0], "possible")
    assert chosen.fix_at.line == line_of("// FIX")


def test_a_marker_is_still_a_marker_under_a_guard_of_the_upper_end():
    scene = gather(-1)
    scene.kernel = scene.kernel.replace("out[i] =", "if (id < 50) out[i] =")
    assert scene.explain().hypotheses[0].reason == "sentinel-index"


def test_the_overruns_of_one_bad_datum_share_a_root():
    def root(line):
        body = f"{KEY}\n{line}  // FAULT"
        return row(body.ljust(200), below(1, lambda i: 160)).explain().root

    assert root("out[key] = 1;") == root("\nout[key] = 2;") is not None


@pytest.mark.parametrize(
    ("index", "choices"),
    [
        ("int at = key * 10 + i;", ["int at = (key - 1) * 10 + i;"]),
        ("int start = key * 10; int at = start + i;", ["(key - 1) * 10;"]),
        ("int at = place(key, i);", []),
    ],
)
def test_1_is_taken_from_a_datum_before_it_is_scaled(index, choices):
    scene = row(
        f"{KEY} if (i >= 10) return;\n{index}\nout[at] = 1;  // FAULT",
        below(1, lambda i: 100),
        before="__device__ int place(int r, int c) { return r * 10 + c; }",
    )
    assert scene.explain().hypotheses[0].reason == "one-based-index"
    alternatives = [each for each in offered(scene.case())[1] if "- 1" in each]
    assert all(part in each for part, each in zip(choices, alternatives, strict=True))
