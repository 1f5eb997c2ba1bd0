"""Each explanation's edit; and no patch where that would decide something for the author."""

from dataclasses import replace

import pytest

from sanitize_runner.diagnosis import diagnose
from sanitize_runner.fixes import patches_for
from tests.diagnosis.scenes import (
    COPY,
    LAUNCH,
    READ,
    SCENES,
    XY,
    A,
    B,
    I,
    below,
    inside,
    plane,
    row,
)
from tests.fixes.lines import offered

PATCHES = {
    "no-guard: of a place in a group": "column >= len",
    "wrong-stride: in a volume": "(z * h + y) * w + x",
    "no-guard": "if (i >= len) return;",
    "no-guard: in the last tile": "= start + threadIdx.x < len ? in[start + threadIdx.x] : 0;",
    "no-guard: along y": "if (y >= h) return;",
    "no-guard: of a tiled product": "if (x < w && t * 8 + threadIdx.y < h) sum +=",
    "no-guard: of a warp's row": "if (r >= len) return;",
    "no-guard: but one on the wrong index": "if (i >= len) return;",
    "no-guard: beside an optional pointer": "if (i >= len) return;",
    "no-guard: after the whole tiles": "if (64 * t + threadIdx.x < len) out[",
    "one-sided-guard": "if (row >= 0 && row < h && column >= 0 && column < w)",
    "negative-remainder": "int left = ((i - 1) % len + len) % len;",
    "inclusive-guard: of a mirror": "if (below >= h) below = y - 1;",
    "size-rounds-down": "int words = (n + 31) / 32;",
    "swapped-grid": "g(n / 8, m / 8);",
    "either-guard": "if (x >= w || y >= h) return;",
    "wrong-limit": "if (x >= w || y >= h) return;",
    "inclusive-guard": "if (i >= len) return;",
    "inclusive-guard: in a loop macro": "i < (n);",
    "inclusive-guard: in a blur": "if (y + dy >= 0 && y + dy < h)",
    "inclusive-clamp": "y + 1 > h - 1 ? h - 1 : y + 1;",
    "inclusive-clamp: in a helper": "within(i + 1, 0, len - 1);",
    "counts-down-from-count": "for (int j = len - 1; j >= 0; j--)",
    "counts-down-from-count: in each row": "for (int j = w - 1; j >= 0; --j)",
    "inclusive-guard: of a window": "if (x >= w || y >= h) return;",
    "negative-remainder: of a step from a table": "((i + step[d]) % len + len) % len",
    "inclusive-guard: of the outer of two loops": "p < len - 10;",
    "guard-too-short: in a loop over block sizes": "i * 8 + 4 < len",
    "wrong-stride: of a pixel in a picture": "(y * w + x) * 3]",
    "wrong-stride: of the later rows": "out[r * w + i] = 1;",
    "other-buffer": "(wide, b, n);",
    "no-guard: whose spare threads come to another side's length": "if (y >= h) return;",
    "wrong-sizeof: of objects that a method writes": "sizeof(",
    "wrong-host-stride": "(a + p * part, b, part);",
    "signed-byte-index: in a helper": "v[(unsigned char)c] = 1;",
    "guard-too-short: unrolled": "if (i + j < len) out[i + j] = 1;",
    "straddling-vector": "if (i * 4 + 4 <= len) ((float4*)out)[i] = value;",
    "narrow-arithmetic": "long long at = (long long)i * len;",
    "signed-byte-index": "int c = (unsigned char)((char*)in)[i];",
    "wrong-stride": "int at = y * w + x;",
    "wrong-stride: in a macro": "#define AT(r, c) ((r) * w + (c))",
    "wrong-stride: of another buffer": "out[y * w + x] = v;",
    "wrong-stride: inside a border": "out[y * w + x] = 1;",
    "wrong-stride: from a flat index": "out[y * w + x] = 1;",
    "swapped-arguments": "(a, b, w, h);",
    "swapped-buffers": "(b, a, n);",
    "count-in-bytes": "(a, b, n);",
    "count-too-large": "(a, b, n);",
    "last-chunk": "(a + at, b, n - at < m ? n - at : m);",
    "size-in-elements": "cudaMalloc(&a, n * sizeof(float));",
    "wrong-sizeof": "size_t bytes = n * sizeof(float);",
    "short-allocation": "cudaMalloc(&a, n * sizeof(float));",
    "slot-per-block": "((n + 63) / 64) * sizeof(float)",
    "short-dynamic-shared": "size_t room = (64 + 64) * sizeof(float);",
    "short-array": "__shared__ float tile[64];",
    "short-array: with no room for its halo": "__shared__ float tile[64 + 2];",
    "freed": "cudaFree(b);",
    "short-fill": "cudaMemset(b, 0, n * sizeof(float));",
    "short-grid": "fill<<<(n + 63) / 64, 64>>>(b, n);",
}
CHOICES = {
    "one-too-far": ["i < len - 1", "i < len && i + 1 < len", ": 0)", ": len - 1]", "% len]"],
    "negative-index": ["y >= 1)", "y >= 1 ? in[", "(y >= 1 ? y - 1 : 0)", "(y - 1 + h) % h"],
    "sentinel-index": ["if (id >= 0)", "if (id < 0) return;", "id >= 0 ? table[id] : 0"],
    "one-based-index": ["table[id - 1]"],
    "never-written": ["cudaMemset(b, 0, n * sizeof(float));"],
    "null-pointer": [],
}


@pytest.mark.parametrize("name", SCENES)
def test_the_patch(name):
    patch, _ = offered(SCENES[name].case())
    assert PATCHES[name] in patch if name in PATCHES else patch is None


@pytest.mark.parametrize("name", CHOICES)
def test_the_choices(name):
    _, alternatives = offered(SCENES[name].case())
    assert all(part in each for part, each in zip(CHOICES[name], alternatives, strict=True))


@pytest.mark.parametrize("name", PATCHES)
def test_a_log_alone_gives_no_other_patch(name):
    recorded, alone = (offered(SCENES[name].case(is_recorded=each))[0] for each in (True, False))
    assert alone in (recorded, None)


def test_an_index_that_is_kept_in_a_short_may_be_widened():
    body = f"{I}\nshort at = ((unsigned char*)in)[i] * 256;\nout[at] = 1;  // FAULT"
    scene = row(body, below(1, lambda i: 200 * 256 - 2**16), buffers=dict(a=4 << 16, b=400))
    assert offered(scene.case()) == (None, ["int at = ((unsigned char*)in)[i] * 256;"])


def test_a_narrow_type_is_widened_under_any_name():
    body = f"{I}\nconst s16 at = i * len;\nout[at] = 1;  // FAULT"
    scene = row(
        body,
        lambda i: [(i * 300 + 2**15) % 2**16 - 2**15],
        before="typedef short s16;",
        buffers=dict(a=4 << 16, b=400),
        arguments={"out": "a", "in": "b", "len": 300},
    )
    assert offered(scene.case())[0] == "const int at = i * len;"


def test_a_shared_array_is_never_sized_by_an_argument():
    scene = row(
        "__shared__ float tile[SMALL];\n"
        "for (int j = threadIdx.x; j < 32 * len; j += 64) tile[j] = 0;  // FAULT",
        lambda i: [i % 64, i % 64 + 64],
        f"{A}\n{B}\nconst int groups = 4;\n k<<<2, 64>>>(a, b, groups);",
        before="constexpr int SMALL = 32;",
        buffers=dict(a=400, b=400, shared=128),
        arguments={"out": "a", "in": "b", "len": 4},
        buffer="shared",
    )
    patch, _ = offered(scene.case())
    assert "tile[" in patch
    assert "len" not in patch


def test_rows_that_start_part_of_the_way_in_are_no_last_tile():
    scene = row(
        "int c = threadIdx.x;\nout[100 + blockIdx.x * len + c] = 1;  // FAULT",
        lambda i: [100 + i // 64 * 50 + i % 64],
        f"cudaMalloc(&a, 4 * n * sizeof(float));\n{B}\n k<<<2, 64>>>(a, b, n);",
        buffers=dict(a=800, b=400),
        arguments={"out": "a", "in": "b", "len": 50},
    )
    assert offered(scene.case()) == (None, ["if (c >= len) return;"])


def test_a_stride_that_is_mended_at_the_launch_is_named_as_it_is_written_there():
    scene = row(
        "if (threadIdx.x < 50) out[blockIdx.x * len + threadIdx.x] = 1;  // FAULT",
        lambda i: [i // 64 * 70 + i % 64] * (i % 64 < 50),
        f"cudaMalloc(&a, 2 * 50 * sizeof(float));\n{B}\n k<<<2, 64>>>(a, b, 70);",
        arguments={"out": "a", "in": "b", "len": 70},
    )
    _, alternatives = patches_for(case := scene.case(), diagnose(case))
    assert alternatives[0].summary == "Step by `50`, not `70`."


def test_a_lower_limit_for_a_plain_neighbour_is_a_choice():
    body = f"{I} int j = i - 1;\nif (j < len) out[j] = 1;  // FAULT"
    scene = row(body, below(101, lambda i: i - 1))
    assert offered(scene.case()) == (None, ["if (j >= 0 && j < len) out[j] = 1;"])


def test_a_lower_limit_is_a_choice_where_the_upper_edge_is_repeated():
    scene = SCENES["one-sided-guard"]
    kernel = scene.kernel.replace("// FAULT", "// FAULT\nelse out[y * w + x] += in[h * w - 1];")
    patch, choices = offered(replace(scene, kernel=kernel).case())
    assert (patch, len(choices)) == (None, 1)


def test_a_grid_that_was_cut_to_swapped_counts_is_not_turned():
    scene = SCENES["swapped-grid"]
    kernel = scene.kernel.replace("out[y * w + x] = 1;", "out[y] = in[y * w + x];")
    scene = replace(scene, kernel=kernel, elements=lambda x, y: [y], buffers=dict(a=64, b=2048))
    scene.arguments = {"out": "a", "in": "b", "w": 16, "h": 32}
    scene.host = scene.host.replace("&a, sizeof(float) * n * m", "&a, sizeof(float) * n")
    assert "swapped-grid" not in [each.reason for each in scene.explain().hypotheses]


def test_0_is_no_padding_for_what_a_loop_transforms():
    scene = SCENES["no-guard: in the last tile"]
    summed = "__syncthreads(); float s = 0; for (int j = 0; j < 64; j++) s += expf(tile[j]);"
    patch, choices = offered(
        replace(scene, kernel=scene.kernel.replace("__syncthreads();", summed)).case()
    )
    assert (patch, len(choices)) == (None, 1)


def test_a_count_and_a_size_that_could_each_be_wrong_are_a_choice():
    host, arguments = f"{A}\n{B}\n k<<<2, 64>>>(a, b, m);", {"out": "a", "in": "b", "len": 120}
    scene = row(f"{I}\nif (i < len) out[i] = 1;  // FAULT", below(120), host, arguments=arguments)
    expected = ["cudaMalloc(&a, m * sizeof(float));", "k<<<2, 64>>>(a, b, n);"]
    assert offered(scene.case()) == (None, expected)


@pytest.mark.parametrize("teamwork", ["__syncthreads();", "len = __shfl_down_sync(~0u, len, 1);"])
def test_no_thread_leaves_while_others_wait_for_it(teamwork):
    scene = row(f"{I}\nout[i] = 1;  // FAULT\n{teamwork.replace('len', 'i')}", below(128))
    assert offered(scene.case())[0] == "if (i < len) out[i] = 1;"


def test_a_zero_is_no_patch_where_the_data_is_compared():
    scene = SCENES["no-guard: in the last tile"]
    kernel = scene.kernel.replace("__syncthreads();", "__syncthreads(); *out = min(*tile, *out);")
    patch, (choice,) = offered(replace(scene, kernel=kernel).case())
    assert patch is None
    assert ": 0;" in choice


@pytest.mark.parametrize(
    ("host_array", "expected"),
    [
        ("float* h = (float*)malloc(n * sizeof(float));", "(h, a, n * sizeof(float), cudaMem"),
        ("char* h = (char*)malloc(n);", "(a, b, n / sizeof(float));"),
    ],
)
def test_a_copy_grows_with_its_buffer_if_the_host_has_room(host_array, expected):
    copy = "cudaMemcpy(h, a, n, cudaMemcpyDeviceToHost);"
    host = f"{host_array}\ncudaMalloc(&a, n);\n{B}\n{LAUNCH}\n{copy}"
    patch, _ = offered(row(COPY, below(100), host, buffers=dict(a=100, b=400)).case())
    assert expected in patch


def test_a_count_that_the_copy_and_the_hosts_array_share_is_mended_where_it_is_made():
    host = f"""int parts = n / 64;\ncudaMalloc(&a, parts * sizeof(float));\n{B}\n{LAUNCH}
    std::vector<float> h(parts);
    cudaMemcpy(h.data(), a, parts * sizeof(float), cudaMemcpyDeviceToHost);"""
    scene = replace(SCENES["slot-per-block"], host=host)
    assert offered(scene.case())[0] == "int parts = (n + 63) / 64;"


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("", "cudaMemset(b, 0, n * sizeof(float));"),
        ("std::vector<float> expected(n, 1);", None),
        ("std::vector<float> h_b(n, 1);", "cudaMemcpy(b, h_b.data(), n * sizeof(float), cudaMem"),
    ],
)
def test_a_sum_is_cleared_unless_the_host_has_its_first_values(host, expected):
    body = f"{I}\nif (i < len) ((float*)in)[i] += 1;  // FAULT"
    scene = row(body, below(100), f"{host}\n{A}\n{B}\n{LAUNCH}", **READ, is_uninitialized=True)
    patch, _ = offered(scene.case())
    assert patch.startswith(expected) if expected else patch is None


SECOND = "int i = blockIdx.x * blockDim.x * 2 + threadIdx.x; float sum = 0;"


def test_a_guard_for_a_second_item_spares_the_first():
    body = f"{SECOND}\nif (i < len) sum += in[i] + in[i + blockDim.x];  // FAULT"
    scene = row(body, lambda i: [i + 64] * (i < 64), **READ)
    assert (
        "sum += in[i] + (i + blockDim.x < len ? in[i + blockDim.x] : 0)" in offered(scene.case())[0]
    )


def test_a_guard_spares_work_that_has_a_limit_of_its_own():
    body = f"{I}\nif (i < 2 * len) ((float*)in)[i / 2] = 0;\nout[i] = 1;  // FAULT"
    assert offered(row(body, below(128)).case())[0] == "if (i < len) out[i] = 1;"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("if (len) out[i] = 1; /* c */ else *out = 2;", "if (len) { if (i < len) out[i] = 1; } /*"),
        ("int q; if (q = len) out[i] = 1;", "if (q = len) { if (i < len) out[i] = 1; }"),
        ("if (len > 0) out[i] = 1;", "if (len > 0 && i < len) out[i] = 1;"),
    ],
)
def test_a_guard_keeps_the_meaning_of_the_branch_around_it(line, expected):
    scene = row(f"{I}\n{line}  // FAULT\n__syncthreads();", below(128))
    assert expected in offered(scene.case())[0]


@pytest.mark.parametrize(
    "scene",
    [
        row(f"{I}\nout[i] = __shfl_xor_sync(~0u, 1, 1);  // FAULT", below(128)),
        row(
            f"{I}\nfloat v = in[i];  // FAULT\n*out = fminf(v, __shfl_down_sync(~0u, v, 1));",
            below(128),
            **READ,
        ),
        row("for (int j = 1; j <= len; j++)\n*out += in[j];  // FAULT", lambda i: [100], **READ),
        row(f"{I}\nif (i == 0) out[len] = 42;  // FAULT", below(1, lambda i: 100)),
        row(
            "__shared__ float tile[2];\ntile[threadIdx.x % 32] = 1;  // FAULT\n"
            "*out = tile[0] + tile[1];",
            lambda i: [i % 32],
            buffers=dict(a=400, b=400, shared=8),
            buffer="shared",
        ),
    ],
    ids=["a shuffle", "a minimum", "counting from 1", "a total's slot", "a lane for a warp"],
)
def test_no_patch_where_the_plain_edit_would_hide_or_hang(scene):
    assert offered(scene.case())[0] is None


def test_one_item_more_is_meant_if_another_kernel_uses_it():
    last = "__global__ void last(float* v, int n) { v[0] = v[n]; }"
    host = f"{A}  // FIX\n{B}\n{LAUNCH}\nlast<<<1, 1>>>(a, n);"
    scene = row(f"{I}\nif (i <= len) out[i] = 1;  // FAULT", below(101), host, before=last)
    assert offered(scene.case())[0] == "cudaMalloc(&a, (n + 1) * sizeof(float));"


def test_a_tile_is_padded_and_never_left_unset():
    body = f"__shared__ float s[64]; {I} int left = i - 1;\ns[threadIdx.x] = in[left];  // FAULT"
    _, choices = offered(row(body, below(1, lambda i: -1), **READ).case())
    assert choices[0] == "s[threadIdx.x] = left >= 0 ? in[left] : 0;"
    assert not any(each.startswith("if") for each in choices)


def test_sizes_that_a_launcher_was_given_swapped_are_exchanged_in_its_call():
    scene = SCENES["swapped-arguments"]
    launcher = """void launch(float* a, float* b, int cols, int rows) {
    k<<<dim3((cols + 7) / 8, (rows + 7) / 8), dim3(8, 8)>>>(a, b, cols, rows);
    }"""
    host = scene.host.rpartition("\n")[0] + "\nlaunch(a, b, h, w);"
    scene = replace(
        scene, kernel=f"{scene.kernel}\n{launcher}", host=host, grid=(4, 3), caller="launch(a,"
    )
    patch, choices = offered(scene.case())
    assert "launch(a, b, w, h);" in (patch, *choices)


def test_a_guard_whose_limits_have_changed_places_gets_both_back():
    body = f"{XY}\nif (x < h && y < w)\nout[y * w + x] = in[y * w + x];  // FAULT"
    launch = dict(arguments={"out": "a", "in": "b", "w": 30, "h": 20}, grid=(4, 3))
    scene = plane(body, inside(lambda x, y: y * 30 + x, w=20, h=30), **launch)
    assert offered(scene.case())[0] == "if (x < w && y < h)"


def test_a_count_that_the_program_reads_in_is_never_overwritten():
    host = f"""cudaMalloc(&a, m * sizeof(float));\n{B}\n{LAUNCH}\nstd::vector<float> h(n);
    cudaMemcpy(h.data(), a, m * sizeof(float), cudaMemcpyDeviceToHost);"""
    patch, choices = offered(row(COPY, below(100), host, buffers=dict(a=200, b=400)).case())
    assert (patch or choices[0]).startswith("cudaMalloc(&a, n * sizeof(float));")
