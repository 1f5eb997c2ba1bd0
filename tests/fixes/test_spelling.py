"""An edit is written in names that mean the right thing where it goes, and it compiles."""

import pytest

from tests.diagnosis.scenes import COPY, FILL, LAUNCH, READ, A, B, I, below, gather, row
from tests.fixes.lines import offered

WRAPS = """#define WRAP(a, n) ((a) % (n))
#define ROUND(a) ((a) % len)
#define SECOND(a) (ROUND(a) * 2)"""
ROW = "__device__ const float& at(const float* v, int r, int c) { return v[r + c]; }\n"


def test_bytes_are_never_taken_for_a_count():
    scene = row(
        "extern __shared__ float tile[];\n"
        "for (int j = threadIdx.x; j < blockDim.x * STEP + 2; j += 64) tile[j] = 0;  // FAULT",
        lambda i: range(i % 64, 258, 64),
        f"{A}\n{B}\n k<<<2, WIDTH, (WIDTH + 2) * sizeof(float)>>>(a, b, n);",
        before="const int STEP = 4, WIDTH = 64;",
        buffers=dict(a=400, b=400, shared=264),
        buffer="shared",
        shared_bytes=264,
    )
    assert "(WIDTH * STEP + 2) * sizeof(float)" in offered(scene.case())[0]


def test_a_halo_that_is_half_a_tile_keeps_its_name():
    scene = row(
        "__shared__ float tile[TILE + HALO];\ntile[threadIdx.x + TILE] = 0;  // FAULT\n"
        "*out = tile[threadIdx.x + HALO + HALO];",
        lambda i: [i % 64 + 64],
        before="#define TILE 64\n#define HALO 32",
        buffers=dict(a=400, b=400, shared=384),
        buffer="shared",
    )
    assert offered(scene.case())[0].count("HALO") == 2


def test_a_size_that_another_buffer_has_too_is_not_changed_for_both():
    host = """size_t small = n * sizeof(float), large = 3 * n * sizeof(float) / 2;
    cudaMalloc(&b, small);\ncudaMalloc(&a, small);
    k<<<3, 64>>>(a, b, m);
    float* h = (float*)malloc(large);\ncudaMemcpy(h, a, large, cudaMemcpyDeviceToHost);"""
    scene = row(
        FILL,
        below(150),
        "const int n = 100;\n{" + host + "}",
        arguments={"out": "a", "in": "b", "len": 150},
        grid=(3,),
    )
    assert offered(scene.case())[0] == "cudaMalloc(&a, large);"


@pytest.mark.parametrize(
    ("index", "step", "patch", "choices"),
    [
        ("WRAP(i - 1, len)", 1, "(WRAP(i - 1, len) + len) % len", []),
        ("ROUND(i - 1)", 1, None, ["ROUND(i - 1 + len)"]),
        ("SECOND(i - 1)", 2, None, ["SECOND(i - 1 + len)"]),
    ],
)
def test_a_remainder_that_a_macro_takes(index, step, patch, choices):
    line = "if (i < 50) out[i] = in[{}];"
    body = f"{I}\n{line.format(index)}  // FAULT"
    scene = row(body, below(50, lambda i: (i - 1) * step), before=WRAPS, **READ)
    assert offered(scene.case()) == (patch and line.format(patch), list(map(line.format, choices)))


def test_a_marker_is_tested_by_the_callers_name_for_it():
    scene = gather(-1)
    scene.kernel = ROW + scene.kernel.replace("table[id]", "at(table, id, 0)")
    assert offered(scene.case())[1][0] == "if (id >= 0) out[i] = at(table, id, 0);"


def test_a_helpers_names_are_not_used_where_it_is_called():
    body = f"{I}\nif (i < len) out[i] = at(in, i, 0);  // FAULT"
    helper = ROW.replace("r + c", "r - 1 + c")
    scene = row(body, below(100, lambda i: i - 1), before=helper, **READ)
    choices = offered(scene.case())[1]
    assert choices
    assert all("return" in each for each in choices)


def test_a_line_goes_after_the_semicolon_of_a_macro_that_is_a_block():
    host = f"{A}\n{B}\ncudaFree(b);\n{LAUNCH}\nRUN(cudaMemset(b, 0, 4));"
    scene = row(COPY, below(100), host, before="#define RUN(x) { x; }", **READ)
    assert offered(scene.case())[0] == "cudaFree(b);"
