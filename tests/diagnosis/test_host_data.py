"""The host's own arrays and copies tell a buffer that is too short from an index that is wrong."""

import pytest

from tests.diagnosis.scene import line_of
from tests.diagnosis.scenes import (
    COPY,
    FILL,
    LAUNCH,
    PLANE,
    READ,
    XY,
    A,
    B,
    I,
    below,
    gather,
    inside,
    plane,
    row,
)
from tests.fixes.lines import offered

UPLOAD = "float* h = (float*)malloc({0});\ncudaMemcpy(b, h, {0}, cudaMemcpyHostToDevice);"
OF_N, OF_A_PLANE = UPLOAD.format("n * sizeof(float)"), UPLOAD.format("sizeof(float) * n * m")
GIVEN = f"{A}\n{B}\n{OF_N}\n{LAUNCH}"
PICTURE = PLANE.replace("dim3", f"{OF_A_PLANE}\ndim3")
OF_M = "cudaMalloc(&a, m * sizeof(float));  // FIX"
SHORT = dict(buffers=dict(a=396, b=400))

#: The reason and its confidence, the scene, and a part of the first edit that is offered.
CASES = {
    "an array for the results that is as long as the kernel takes the buffer to be": (
        ("shorter-than-its-array", "possible"),
        row(
            FILL,
            below(100),
            f"{OF_M}\n{B}\n{LAUNCH}\nstd::vector<float> h(n);\n"
            "cudaMemcpy(h.data(), a, m * sizeof(float), cudaMemcpyDeviceToHost);",
            **SHORT,
        ),
        "cudaMalloc(&a, n * sizeof(float));",
    ),
    "a copy of the very item that `<=` lets through": (
        ("shorter-than-its-copy", "likely"),
        row(
            f"{I}\nif (i <= len) out[i] = 1;  // FAULT",
            below(101),
            f"{A}  // FIX\n{B}\n{LAUNCH}\ncudaMemcpy(h, a, (n + 1) * sizeof(float), kind);",
        ),
        "cudaMalloc(&a, (n + 1) * sizeof(float));",
    ),
    "a scaling by a float that reaches the count": (
        ("one-too-far", "likely"),
        row(
            f"""{I} if (i >= len) return; int at = (int)(i * 1.005f);
            out[i] = in[at + 1];  // FAULT // FIX""",
            below(100, lambda i: int(i * 1.005) + 1),
            GIVEN,
            **READ,
        ),
        "at + 1 < len",
    ),
    "an argument that is not the count which the data was sized by": (
        ("other-argument", "possible"),
        row(
            FILL,
            below(120),
            f"{A}\n{B}\n k<<<2, 64>>>(a, b, m);  // FIX\nstd::vector<float> h(n);\n"
            "cudaMemcpy(h.data(), a, n * sizeof(float), cudaMemcpyDeviceToHost);",
            arguments={"out": "a", "in": "b", "len": 120},
        ),
        "(a, b, n);",
    ),
    "a loop of the host that launches once too often": (
        ("inclusive-guard", "likely"),
        row(
            "if (threadIdx.x + blockIdx.x == 0) *out = in[len];  // FAULT",
            below(1, lambda i: 100),
            f"{A}\n{B}\n{OF_N}\nfor (int s = 0; s <= n; s++)  // FIX\n k<<<2, 64>>>(a, b, s);",
            **READ,
        ),
        "s < n",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_reason_and_its_edit(name):
    expected, scene, edit = CASES[name]
    chosen = scene.explain().hypotheses[0]
    assert (chosen.reason, chosen.confidence) == expected
    assert chosen.fix_at.line == line_of("// FIX")
    patch, choices = offered(scene.case())
    assert edit in (patch or choices[0])


def test_a_buffer_that_holds_all_its_data_is_not_called_too_small():
    body = f"{I}\nif (i < len) out[i] = in[i * i / 7 + 3];  // FAULT"
    diagnosis = row(body, below(100, lambda i: i * i // 7 + 3), GIVEN, **READ).explain().diagnosis
    assert diagnosis.cause == "missing-bounds-check"
    assert diagnosis.confidence == "possible"


def test_a_clamp_that_the_index_never_reaches_is_not_to_blame():
    body = f"{I}\nif (i < len) out[i] = in[min(i + 1, 2 * len)];  // FAULT"
    scene = row(body, below(100, lambda i: i + 1), GIVEN, **READ)
    assert "inclusive-clamp" not in [each.reason for each in scene.explain().hypotheses]


def test_scratch_room_between_two_kernels_has_nothing_to_bear_its_size_out():
    def rank(after):
        host = f"{OF_M}\n{B}\n{LAUNCH}\n{after}"
        scene = row(COPY, below(100), host, buffers=dict(a=200, b=400))
        return scene.explain().hypotheses[0].rank

    assert rank("next<<<2, 64>>>(b, a);") > rank("")


def test_a_column_that_is_clamped_to_the_height():
    body = f"""{XY} if (x >= w || y >= h) return;
    int right = min(x + 12, h - 1);  // FIX
    *out = in[y * w + right];  // FAULT"""
    scene = plane(body, inside(lambda x, y: y * 20 + min(x + 12, 29)), PICTURE, **READ)
    places = {each.reason: each.fix_at.line for each in scene.explain().hypotheses}
    assert places["other-name"] == line_of("// FIX")
    assert "int right = min(x + 12, w - 1);" in offered(scene.case())[1]


def test_one_step_past_the_hosts_data_is_off_by_one():
    body = (
        f"{I} if (i >= len - 6) return;\nfor (int j = 0; j < 8; j++) *out += in[i + j];  // FAULT"
    )
    scene = row(body, lambda i: [i + j for j in range(8) if i < 94], GIVEN, **READ)
    assert scene.explain().diagnosis.cause == "off-by-one"


def test_pinned_memory_of_the_host_is_not_the_buffer_that_was_meant():
    host = f"""{A} {B}\nfloat* h; cudaMallocHost(&h, 8 * n); cudaMemcpy(b, h, 4 * n, kind);
    int blocks = 2 * n / 50;  // FIX
    k<<<blocks, 50>>>(a, b, 0);"""
    launch = dict(grid=(4,), block=(50,), arguments={"out": "a", "in": "b", "len": 0})
    scene = row(f"{I}\nout[i] = in[i];  // FAULT", below(200), host, **launch)
    chosen = scene.explain().hypotheses[0]
    assert (chosen.reason, chosen.fix_at.line) == ("grid-too-large", line_of("// FIX"))


def test_a_table_that_is_passed_in_the_place_of_a_longer_buffer():
    scene = gather(0)
    scene.kernel = scene.kernel.replace("out[i] = table[id];", "*out = table[i] * out[id];")
    scene.elements = lambda i, _: [i] * (i < 100)
    scene.host = scene.host.replace(" k<<<", UPLOAD.format("m * sizeof(float)") + "\n k<<<")
    assert "swapped-table" not in [each.reason for each in scene.explain().hypotheses]
    scene.kernel = scene.kernel.replace("*out =", "((float*)ids)[i] =")
    assert scene.explain().hypotheses[0].reason == "swapped-table"
    assert offered(scene.case()) == (None, ["k<<<(n + 63) / 64, 64>>>(b, a, ids, n);"])


def test_a_helpers_own_name_for_a_length_is_not_advised_at_the_launch():
    helper = """float* fetched(int rows) {
    int count = rows + 0; float* a; cudaMalloc(&a, count * sizeof(float));
    std::vector<float> h(count); cudaMemcpy(a, h.data(), count * sizeof(float), cudaMemcpyDefault);
    return a; }"""
    host = f"a = fetched(n);\n{B}\n k<<<2, 64>>>(a, b, m);"
    scene = row(FILL, below(120), host, helper, arguments={"out": "a", "in": "b", "len": 120})
    explained = scene.explain()
    assert explained.hypotheses[0].reason == "other-argument"
    assert "`count`" not in explained.diagnosis.summary + explained.diagnosis.fix
