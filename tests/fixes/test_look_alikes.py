"""Programs in which the plain edit would quiet the sanitizer and leave the result wrong."""

from dataclasses import replace

import pytest

from tests.diagnosis.scenes import (
    COPY,
    LAUNCH,
    PLANE,
    READ,
    SCENES,
    UNWRITTEN,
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
from tests.support import BASE

SHORT = dict(buffers=dict(a=200, b=400))
SHARED = dict(buffers=dict(a=400, b=400, shared=256), buffer="shared")
HALF, OF_M = "cudaMalloc(&a, n / 2 * sizeof(float));", "cudaMalloc(&a, m * sizeof(float));"
FETCH = "float* h = (float*)malloc({0});\ncudaMemcpy(h, a, {0}, cudaMemcpyDeviceToHost);"
DOWNLOAD = "cudaMemcpy(h, a, 400, cudaMemcpyDeviceToHost);"
LONGER = f"cudaMalloc(&a, (n + 1) * sizeof(float));\n{B}\n{LAUNCH}"


def first(index):
    return below(1, lambda i: index)


def changed(name, old, new):
    scene = SCENES[name]
    return replace(scene, kernel=scene.kernel.replace(old, new), host=scene.host.replace(old, new))


#: With the edit, which must be among the choices.
LOOK_ALIKES = {
    "a table of offsets that is one short": (
        row(f"{I}\nif (i == 0) *out = in[len];  // FAULT", first(100), **READ),
        "in[len - 1]",
    ),
    "a field with ghost cells that lacks its last row": (
        plane(
            f"{XY} x++; y++;\nif (x > w || y > h) return;\n"
            "*out = in[(y - 1) * (w + 2) + x] + in[(y + 1) * (w + 2) + x];  // FAULT",
            inside(lambda x, y: (y + 2) * 22 + x + 1),
            PLANE.replace("n * m", "(n + 2) * (m + 1)"),
            buffers=dict(a=2728, b=2728),
            **READ,
        ),
        "y >= h",
    ),
    "counting down to 1": (
        row("for (int j = len; j > 0; j--)\n*out += in[j];  // FAULT", first(100), **READ),
        "in[j - 1]",
    ),
    "a spectrum's mirror": (
        row(f"{I}\nif (i < len) out[i] = in[i] + in[len - i];  // FAULT", first(100), **READ),
        "in[len - i - 1]",
    ),
    "a guard from 1": (
        row(f"{I}\nif (i >= 1 && i <= len) out[i] = 1;  // FAULT", below(101)),
        "out[i - 1]",
    ),
    "an exit at 0": (
        row(f"{I}\nif (i == 0 || i > len) return;\nout[i] = 1;  // FAULT", below(101)),
        "i >= len",
    ),
    "rows and columns from 1": (
        plane(
            "int x = blockIdx.x * 8 + threadIdx.x + 1, y = blockIdx.y * 8 + threadIdx.y + 1;\n"
            "if (x < w && y <= h) out[y * w + x] = 1;  // FAULT",
            inside(lambda x, y: (y + 1) * 20 + x + 1, w=19),
        ),
        "y < h",
    ),
    "no guard, and an index from 1": (
        row(f"{I[:-1]} + 1;\nout[i] = 1;  // FAULT", below(128, lambda i: i + 1)),
        "if (i >= len) return;",
    ),
    "the lengths of rows, from offsets that are one short": (
        row(
            f"{I}\nif (i >= 1 && i <= len) out[i - 1] = in[i] - in[i - 1];  // FAULT",
            below(101),
            **READ,
        ),
        "i < len",
    ),
    "an output that needs the last turn": (
        row(
            f"{I}\nif (i <= len) out[i] = in[i];  // FAULT",
            below(101),
            LONGER,
            buffers=dict(a=404, b=400),
            **READ,
        ),
        "i < len",
    ),
    "a copy that fetches the item which the guard would drop": (
        row(
            f"{I}\nif (i <= len) out[i] = 1;  // FAULT",
            below(101),
            f"{A}\n{B}\n{LAUNCH}\n{FETCH.format('(n + 2) * sizeof(float)')}",
        ),
        "i < len",
    ),
    "a grid for more items than the guard would let through": (
        row(
            f"{I}\nout[i] = 1;  // FAULT",
            below(128),
            f"int all = 120; {A}\n k<<<(all + 63) / 64, 64>>>(a, b, n);",
            buffers=dict(a=400),
            arguments={"out": "a", "in": 0, "len": 100},
        ),
        "if (i >= len) return;",
    ),
    "a clamp from 1": (
        changed("inclusive-clamp: in a helper", "i + 1, 0,", "i + 1, 1,"),
        "len - 1",
    ),
    "a clamp to the end of a table of offsets": (
        row(
            f"{I} if (i >= len) return;\nint end = ((int*)in)[min(i + 1, len)];  // FAULT\n"
            "for (int j = 0; j < end; j++) out[i] += 1;",
            below(100, lambda i: i + 1),
            **READ,
        ),
        "len - 1",
    ),
    "an output for half of the items": (
        row(COPY, below(100), f"{HALF}\n{B}\n{LAUNCH}", **SHORT),
        "cudaMalloc(&a, n * sizeof(float));",
    ),
    "an output whose size the copy shares": (
        row(
            COPY,
            below(100),
            f"int bins = m; size_t bytes = bins * sizeof(float);\ncudaMalloc(&a, bytes);\n{B}\n"
            f"{LAUNCH}\n{FETCH.format('bytes')}",
            **SHORT,
        ),
        "= n",
    ),
    "an output with a slot for each block": (
        row(COPY, below(100), f"{OF_M}\n{B}\n{LAUNCH}", buffers=dict(a=8, b=400)),
        "cudaMalloc(&a, n * sizeof(float));",
    ),
    "a read of shared memory that nothing writes": (
        row(
            "__shared__ float s[64]; int t = threadIdx.x; s[t] = 1; __syncthreads();\n"
            "*out = s[t + 64];  // FAULT",
            lambda i: [i % 64 + 64],
            **SHARED,
            access="read",
        ),
        "__shared__ float s[",
    ),
    "a lane for a warp, in dynamic shared memory": (
        row(
            "extern __shared__ float s[];\ns[threadIdx.x] = 1;  // FAULT\n*out = s[0] + s[1];",
            lambda i: [i % 64],
            f"{A}\n{B}\n k<<<2, 64, 2 * sizeof(float)>>>(a, b, n);",
            **SHARED | dict(buffers=dict(a=400, b=400, shared=8)),
            shared_bytes=8,
        ),
        "64 * sizeof(float)",
    ),
    "a count of bytes that another output is right with": (
        row(
            f"{I}\nif (i < len) ((char*)in)[i] = out[i];  // FAULT",
            below(400),
            f"{A}\n{B}\n k<<<7, 64>>>(a, b, n * sizeof(float));",
            arguments={"out": "a", "in": "b", "len": 400},
            grid=(7,),
            access="read",
        ),
        "(a, b, n);",
    ),
    "an upload of all that the host has": (
        row(
            COPY,
            below(100),
            f"std::vector<float> h; while (more()) h.push_back(1);\n{A}\n{B}\n"
            f"cudaMemcpy(b, h.data(), h.size() * sizeof(float), cudaMemcpyHostToDevice);\n{LAUNCH}",
            written=dict(b=240),
            **UNWRITTEN,
        ),
        "h.data(), n * sizeof(float)",
    ),
    "an array that is only there to take the results": (
        row(
            COPY,
            below(100),
            f"std::vector<float> h_b(n, 0);\n{A}\n{B}\n{LAUNCH}\n"
            "cudaMemcpy(h_b.data(), b, n * sizeof(float), cudaMemcpyDeviceToHost);",
            **UNWRITTEN,
        ),
        "cudaMemcpy(b, h_b.data()",
    ),
    "a sum whose first values a kernel leaves out at the border": (
        changed("read-border", "out[i] = in[i]", "((float*)in)[i] += 1"),
        "cudaMemset(b",
    ),
    "rows that are padded on purpose": (
        plane(
            f"{XY}\nif (x < w && y < h) out[y * (w + 2) + x] = 1;  // FAULT",
            inside(lambda x, y: y * 22 + x),
        ),
        "y * (w) + x",
    ),
    "buffers in their right places, with each other's sizes": (
        replace(
            changed("swapped-buffers", " k<<<", "cudaMemcpy(b, h, n * 4, kind);\n k<<<"),
            written=dict(b=400),
        ),
        "(b, a, n)",
    ),
    "signed samples": (changed("signed-byte-index", "char*", "int8_t*"), "(unsigned char)"),
    "a hash": (
        row(
            f"{I}\nif (i < len) out[i * 1103515245 % len] = 1;  // FAULT",
            below(100, lambda i: -(-((i * 1103515245 + 2**31) % 2**32 - 2**31) % 100) * (i == 2)),
        ),
        "(long long)i",
    ),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_it_is_a_choice(name):
    scene, edit = LOOK_ALIKES[name]
    patch, choices = offered(scene.case())
    assert patch is None
    assert any(edit in each for each in choices)


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (
            row(f"{I}\nif (i < len) out[i] = in[len - i];  // FAULT", first(100), **READ),
            "in[len - i - 1]",
        ),
        (
            row(
                f"{I}\nif (i >= 1 && i <= len - 1) out[i] = in[i - 1] + in[i + 1];  // FAULT",
                below(100, lambda i: i + 1),
                **READ,
            ),
            "i < len - 1",
        ),
        (
            row(
                COPY,
                below(100),
                f"{HALF}\n{B}\n{LAUNCH}\n{FETCH.format('n * sizeof(float)')}",
                **SHORT,
            ),
            "cudaMalloc(&a, n * sizeof(float));",
        ),
        (
            row(
                COPY,
                below(100),
                f"size_t bytes = m * sizeof(float);\ncudaMalloc(&a, bytes);\n{B}\n{LAUNCH}\n"
                "std::vector<float> h(n);\ncudaMemcpy(h.data(), a, bytes, cudaMemcpyDeviceToHost);",
                **SHORT,
            ),
            "size_t bytes = n * sizeof(float);",
        ),
    ],
    ids=["a reversal", "a stencil", "an output that is fetched whole", "room on the host"],
)
def test_it_is_a_patch_where_the_evidence_selects_it(scene, expected):
    assert expected in offered(scene.case())[0]


@pytest.mark.parametrize(
    ("before", "after", "is_a_patch"),
    [("", DOWNLOAD, True), ("", "", False), ("h[0] = 2;", DOWNLOAD, False)],
    ids=["fetched", "never fetched", "changed since the upload"],
)
def test_the_devices_copy_stands_for_the_hosts_only_if_they_are_kept_alike(
    before, after, is_a_patch
):
    upload = "cudaMemcpy(a, h, 400, cudaMemcpyHostToDevice);"
    host = f"float h[100];\n{A}\n{B}\n{upload}\n{before}\n k<<<2, 64>>>(h, b, n);\n{after}"
    stack = 0x7FFC00000000
    arguments = {"out": stack, "in": "b", "len": 100}
    scene = row(COPY, below(100, lambda i: (stack - BASE) // 4 + i), host, arguments=arguments)
    patch, choices = offered(scene.case())
    assert [patch, *choices][not is_a_patch] == "k<<<2, 64>>>(a, b, n);"
