"""Faults as real code makes them, by the reason that should be given. Sizes come from `argv`."""

from dataclasses import replace

from tests.diagnosis.scene import Scene
from tests.support import BASE

I = "int i = blockIdx.x * blockDim.x + threadIdx.x;"  # noqa: E741
XY = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
A = "cudaMalloc(&a, n * sizeof(float));"
B = "cudaMalloc(&b, n * sizeof(float));"
LAUNCH = " k<<<(n + 63) / 64, 64>>>(a, b, n);"
PLANE = """cudaMalloc(&a, sizeof(float) * n * m);
cudaMalloc(&b, sizeof(float) * n * m);
dim3 t(8, 8), g((n + 7) / 8, (m + 7) / 8);
 k<<<g, t>>>(a, b, n, m);"""


def row(body, elements, host=f"{A}\n{B}\n{LAUNCH}", before="", **changes):
    """100 elements in each of two buffers, and 128 threads."""
    kernel = f"{before}\n__global__ void k(float* out, const float* in, int len) {{\n{body}\n}}"
    usual = dict(buffers=dict(a=400, b=400), arguments={"out": "a", "in": "b", "len": 100})
    usual |= dict(grid=(2,), block=(64,), buffer="a", elements=lambda i, _: elements(i))
    return Scene(kernel, host, **usual | changes)


def plane(body, elements, host=PLANE, **changes):
    """20 wide and 30 high, in blocks of 8 by 8."""
    kernel = f"__global__ void k(float* out, const float* in, int w, int h) {{\n{body}\n}}"
    usual = dict(buffers=dict(a=2400, b=2400), arguments={"out": "a", "in": "b", "w": 20, "h": 30})
    usual |= dict(grid=(3, 4), block=(8, 8), buffer="a", elements=elements)
    return Scene(kernel, host, **usual | changes)


def below(limit, index=lambda i: i):
    return lambda i: [index(i)] * (i < limit)


def inside(index, w=20, h=30):
    return lambda x, y: [index(x, y)] * (x < w and y < h)


def gather(value):
    return Scene(
        f"""__global__ void k(float* out, const float* table, const int* ids, int len) {{
        {I}
        if (i >= len) return;
        int id = ids[i];  // FIX
        out[i] = table[id];  // FAULT
        }}""",
        f"""{A}
        cudaMalloc(&b, m * sizeof(float));
        cudaMalloc(&ids, n * sizeof(int));
        k<<<(n + 63) / 64, 64>>>(a, b, ids, n);""",
        dict(a=400, b=200, ids=400),
        dict(out="a", table="b", ids="ids", len=100),
        (2,),
        (64,),
        "b",
        lambda i, _: [value] * (i % 40 == 7 and i < 100),
        access="read",
    )


READ = dict(buffer="b", access="read")
COPY = f"{I}\nif (i < len) out[i] = in[i];  // FAULT"
FILL = f"{I}\nif (i < len) out[i] = 1;  // FAULT"
TILE = "extern __shared__ float tile[];\ntile[threadIdx.x] = 0;  // FAULT"
UNWRITTEN = dict(**READ, is_uninitialized=True)

SCENES = {
    "no-guard": row(f"{I}  // FIX\nout[i] = 1;  // FAULT", below(128)),
    "no-guard: in the last tile": row(
        """__shared__ float tile[64];
        for (int start = 0; start < len; start += 64) {
          tile[threadIdx.x] = in[start + threadIdx.x];  // FAULT // FIX
          __syncthreads();
        }""",
        lambda i: [i % 64, 64 + i % 64],
        **READ,
    ),
    "no-guard: along y": plane(
        f"{XY}\nif (x >= w) return;  // FIX\nout[y * w + x] = 1;  // FAULT",
        inside(lambda x, y: y * 20 + x, h=32),
    ),
    "no-guard: of a tiled product": plane(
        f"""{XY} float sum = 0;
        for (int t = 0; t < (h + 7) / 8; ++t) {{
          if (x < w) sum += in[(t * 8 + threadIdx.y) * w + x];  // FAULT // FIX
          __syncthreads();
        }}""",
        lambda x, y: [(t * 8 + y % 8) * 20 + x for t in range(4) if x < 20],
        **READ,
    ),
    "no-guard: of a warp's row": row(
        f"{I} int r = i / 32;  // FIX\nif (i % 32 == 0) out[r] = 1;  // FAULT",
        lambda i: [i // 32] * (i % 32 == 0),
        f"{A}\n{B}\n k<<<(n + 7) / 8, 256>>>(a, b, n);",
        grid=(13,),
        block=(256,),
    ),
    "no-guard: of a place in a group": row(
        """int column = blockIdx.x * 32 + threadIdx.x % 32;  // FIX
        if (threadIdx.x < 32) out[column] = 1;  // FAULT""",
        lambda i: [i // 64 * 32 + i % 64] * (i % 64 < 32),
        f"{A}\n{B}\n k<<<(n + 31) / 32, 64>>>(a, b, n);",
        grid=(4,),
    ),
    "inclusive-guard": row(f"{I}\nif (i > len) return;  // FIX\nout[i] = 1;  // FAULT", below(101)),
    "inclusive-guard: in a loop macro": row(
        "EACH(i, len)\nout[i] = 1;  // FAULT",
        below(101),
        before="#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; \\\n"
        "  i <= (n); i += blockDim.x * gridDim.x)  // FIX",
    ),
    "inclusive-guard: in a blur": plane(
        f"""{XY} if (x >= w || y >= h) return;
        for (int dy = -1; dy <= 1; dy++)
          if (y + dy >= 0 && y + dy <= h)  // FIX
            out[y * w + x] += in[(y + dy) * w + x];  // FAULT""",
        inside(lambda x, y: (y + 1) * 20 + x),
        **READ,
    ),
    "inclusive-clamp": plane(
        f"""{XY} if (x >= w || y >= h) return;
        int next = y + 1 > h ? h : y + 1;  // FIX
        out[y * w + x] = in[next * w + x];  // FAULT""",
        inside(lambda x, y: (y + 1) * 20 + x),
        **READ,
    ),
    "inclusive-clamp: in a helper": row(
        f"{I} if (i >= len) return;\nint next = within(i + 1, 0, len);  // FIX\n"
        "out[i] = in[next];  // FAULT",
        below(100, lambda i: i + 1),
        before="__device__ int within(int v, int lo, int hi) { return min(max(v, lo), hi); }",
        **READ,
    ),
    "guard-too-short: two elements a thread": row(
        """int i = blockIdx.x * blockDim.x * 2 + threadIdx.x;
        if (i < len) *out = in[i] + in[i + blockDim.x];  // FAULT // FIX""",
        lambda i: [i + 64],
        grid=(1,),
        **READ,
    ),
    "last-chunk": row(
        f"{I}\nif (i < len) out[i] = 1;  // FAULT",
        below(40, lambda i: 80 + i),
        f"{A}\n{B}\nfor (int at = 0; at < n; at += m)\n k<<<1, 64>>>(a + at, b, m);  // FIX",
        arguments={"out": BASE + 320, "in": "b", "len": 40},
        grid=(1,),
    ),
    "one-too-far": row(
        f"{I}\nif (i < len) out[i] = in[i + 1] - in[i];  // FAULT // FIX",
        below(100, lambda i: i + 1),
        **READ,
    ),
    "one-too-far: by a row": plane(
        f"{XY}\nif (x < w && y < h) out[y * w + x] = in[(y + 1) * w + x];  // FAULT // FIX",
        inside(lambda x, y: (y + 1) * 20 + x),
        **READ,
    ),
    "counts-down-from-count": row(
        "for (int j = len; j >= 0; j--)  // FIX\nout[j] = 1;  // FAULT", lambda i: [100]
    ),
    "counts-down-from-count: in each row": plane(
        f"{I} if (i >= h) return;\nfor (int j = w; j >= 0; --j)  // FIX\n"
        "out[i * w + j] = 1;  // FAULT",
        lambda x, y: [x * 20 + 20] * (x < 30),
        f"{PLANE.partition('dim3')[0]} k<<<1, 32>>>(a, b, n, m);",
        grid=(1,),
        block=(32,),
    ),
    "inclusive-guard: of a window": plane(
        f"{XY} x += 2; y += 25;\nif (x >= w || y > h) return;  // FIX\n"
        "out[y * w + x] = 1;  // FAULT",
        lambda x, y: [(y + 25) * 20 + x + 2] * (y <= 5),
        PLANE.replace("<<<g,", "<<<1,"),
        grid=(1,),
    ),
    "negative-remainder: of a step from a table": row(
        f"{I} if (i >= len) return; const int step[2] = {{1, -1}};\nfor (int d = 0; d < 2; d++)\n"
        "out[i] += in[(i + step[d]) % len];  // FAULT // FIX",
        below(100, lambda i: i - 1),
        **READ,
    ),
    "wrong-host-stride": row(
        f"{I}\nif (i < len) out[i] = 1;  // FAULT",
        below(4, lambda i: 100 + i),
        "int parts = 25, part = 4;\n"
        f"cudaMalloc(&a, parts * part * sizeof(float));\n{B}\n"
        "for (int p = 0; p < parts; p++)\n k<<<1, 64>>>(a + p * parts, b, part);  // FIX",
        arguments={"out": BASE + 400, "in": "b", "len": 4},
        grid=(1,),
    ),
    "inclusive-guard: inside a border": plane(
        f"{XY} x++; y++;\nif (x < w - 1 && y <= h - 1)  // FIX\n"
        "out[y * w + x] = in[(y + 1) * w + x];  // FAULT",
        inside(lambda x, y: (y + 2) * 20 + x + 1, w=18, h=29),
        **READ,
    ),
    "inclusive-guard: of the outer of two loops": row(
        "for (int p = 0; p <= len - 10; p++)  // FIX\nfor (int j = 0; j < 11; j++)\n"
        "*out += in[p + j];  // FAULT",
        lambda i: [100],
        **READ,
    ),
    "mirrored-count": row(
        f"{I} if (i >= len) return; int j = i + 3;\nif (j >= len) j = 2 * len - j;  // FIX\n"
        "out[i] = in[j];  // FAULT",
        below(100, lambda i: 197 - i if i >= 97 else i + 3),
        **READ,
    ),
    "guard-too-short: in a loop over block sizes": row(
        f"{I}\nif (i * 8 < len) *out = in[i * 8 + 4];  // FAULT // FIX",
        below(13, lambda i: i * 8 + 4),
        f"{A}\n{B}\nfor (int t = 32; t < m; t += 32)\n k<<<2, t>>>(a, b, n);",
        **READ,
    ),
    "wrong-stride: of a pixel in a picture": plane(
        f"{XY} if (x >= w || y >= h) return;\nout[(y * w + x) * 4] = 1;  // FAULT // FIX",
        inside(lambda x, y: (y * 20 + x) * 4),
        PLANE.replace("(&a, ", "(&a, 3 * "),
        buffers=dict(a=7200, b=2400),
    ),
    "wrong-stride: of the later rows": plane(
        f"""{I} if (i >= w) return;
        for (int r = 0; r < 10; r++) out[r * w + i] = 0;
        for (int r = 10; r < 30; r++) out[r * h + i] = 1;  // FAULT // FIX""",
        lambda x, y: [r * 30 + x for r in range(10, 30) if x < 20],
        f"{PLANE.partition('dim3')[0]} k<<<1, 32>>>(a, b, n, m);",
        grid=(1,),
        block=(32,),
    ),
    "sentinel-index: of PyTorch": gather(-100),
    "other-buffer": row(
        f"{I}\nif (i < 2 * len) out[i] = 1;  // FAULT",
        below(200),
        f"{A}\n{B}\nfloat* wide; cudaMalloc(&wide, 2 * n * sizeof(float));\n"
        " k<<<4, 64>>>(a, b, n);  // FIX\ncudaMemcpy(h, wide, 2 * n * sizeof(float), kind);",
        buffers=dict(a=400, b=400, wide=800),
        grid=(4,),
    ),
    "no-guard: whose spare threads come to another side's length": plane(
        f"{XY}\nif (x >= w) return;  // FIX\nout[y * w + x] = in[y * w + x];  // FAULT",
        inside(lambda x, y: y * 32 + x, w=32, h=32),
        buffers=dict(a=3840, b=3840),
        arguments={"out": "a", "in": "b", "w": 32, "h": 30},
        grid=(4, 4),
    ),
    "wrong-sizeof: of objects that a method writes": row(
        f"{I} if (i < len) ((Pair*)out)[i].set(1);",
        below(100, lambda i: 2 * i),
        f"cudaMalloc(&a, n * sizeof(char));  // FIX\n{B}\n{LAUNCH}",
        before="struct Pair { float x, y;\n__device__ void set(float v) { x = v; } };  // FAULT",
        buffers=dict(a=100, b=400),
    ),
    "outgrown": row(
        f"{I}\nif (i < len) out[i] = 1;  // FAULT",
        below(120),
        f"{B}\na = nullptr;\nwhile (more()) {{ int count = next();\n"
        "if (!a) cudaMalloc(&a, count * sizeof(float));  // FIX\n"
        " k<<<2, 64>>>(a, b, count); }",
        arguments={"out": "a", "in": "b", "len": 120},
    ),
    "no-guard: through one of two pointers": row(
        f"{I}  // FIX\nconst float* from = i % 2 ? in : out;\nfloat v = from[i];  // FAULT",
        lambda i: [i] * (i % 2),
        **READ,
    ),
    "sentinel-index: unsigned": replace(
        gather(2**32 - 1),
        kernel=gather(0)
        .kernel.replace("int* ids", "unsigned* ids")
        .replace("int id", "unsigned id"),
    ),
    "signed-byte-index: in a helper": row(
        f"{I} if (i >= len) return;\ncount(out, ((char*)in)[i]);",
        lambda i: [-61] * (i == 7),
        before="__device__ void count(float* v, char c) { v[c] = 1; }  // FAULT // FIX",
        buffers=dict(a=1024, b=400),
    ),
    "guard-too-short": row(
        f"{I} if (i >= len) return;\nfor (int j = 0; j < 5; j++)\n"
        "out[i] += in[i + j];  // FAULT // FIX",
        lambda i: range(i, i + 5) if i < 100 else [],
        **READ,
    ),
    "guard-too-short: unrolled": row(
        f"{I} i *= 8; if (i >= len) return;\nfor (int j = 0; j < 8; j++)\n"
        "out[i + j] = 1;  // FAULT // FIX",
        lambda i: range(8 * i, 8 * i + 8) if 8 * i < 100 else [],
    ),
    "straddling-vector": row(
        f"{I} if (i * 4 >= len) return;  // FIX\n"
        "((float4*)out)[i] = make_float4(0, 0, 0, 0);  // FAULT",
        below(26),
        buffers=dict(a=404, b=404),
        arguments={"out": "a", "in": "b", "len": 101},
        width=16,
    ),
    "negative-index": plane(
        f"{XY}\nif (x < w && y < h) out[y * w + x] = in[(y - 1) * w + x];  // FAULT // FIX",
        inside(lambda x, y: (y - 1) * 20 + x),
        **READ,
    ),
    "one-sided-guard": plane(
        f"""{XY} if (x >= w || y >= h) return;
        for (int d = 0; d < 3; d++) {{
          int row = y + d - 1, column = x + d - 1;
          if (row < h && column < w)  // FIX
            out[y * w + x] += in[row * w + column];  // FAULT
        }}""",
        inside(lambda x, y: (y - 1) * 20 + x - 1),
        **READ,
    ),
    "negative-remainder": row(
        f"{I}\nint left = (i - 1) % len;  // FIX\nif (i < len) out[i] = in[left];  // FAULT",
        below(100, lambda i: i - 1),
        **READ,
    ),
    "inclusive-guard: of a mirror": plane(
        f"""{XY} if (x >= w || y >= h) return;
        int below = y + 1;
        if (below > h) below = y - 1;  // FIX
        out[y * w + x] = in[below * w + x];  // FAULT""",
        inside(lambda x, y: (y + 1) * 20 + x),
        **READ,
    ),
    "no-guard: after the whole tiles": row(
        """int t;
        for (t = 0; t < len / 64; t++) out[64 * t + threadIdx.x] = 1;
        out[64 * t + threadIdx.x] = 1;  // FAULT // FIX""",
        lambda i: [64 + i],
        f"""std::vector<float> h(n); {A}
        cudaMemcpy(a, h.data(), n * sizeof(float), cudaMemcpyHostToDevice);
        {B}
         k<<<1, 64>>>(a, b, n);""",
        grid=(1,),
    ),
    "size-rounds-down": row(
        f"{I}\nif (i < len) out[i / 32] = 1;  // FAULT",
        below(100, lambda i: i // 32),
        f"int words = n / 32;  // FIX\ncudaMalloc(&a, words * sizeof(float));\n{B}\n{LAUNCH}",
        buffers=dict(a=12, b=400),
    ),
    "swapped-grid": plane(
        f"{XY}\nout[y * w + x] = 1;  // FAULT",
        lambda x, y: [y * 32 + x],
        PLANE.replace("g((n + 7) / 8, (m + 7) / 8);", "g(m / 8, n / 8);  // FIX"),
        buffers=dict(a=2048, b=2048),
        arguments={"out": "a", "in": "b", "w": 32, "h": 16},
        grid=(2, 4),
    ),
    "unsigned-wrap": row(
        f"unsigned {I}\nunsigned left = i - 1;  // FIX\nif (i < len) out[i] = in[left];  // FAULT",
        below(100, lambda i: (i - 1) % 2**32),
        **READ,
    ),
    "narrow-arithmetic": row(
        f"{I}\nint at = i * len;  // FIX\nout[at] = 1;  // FAULT",
        lambda i: [(i * 2**25 + 2**31) % 2**32 - 2**31],
        "cudaMalloc(&a, sizeof(float) * n * m);\n k<<<m / 64, 64>>>(a, b, n);",
        buffers=dict(a=2**34),
        arguments={"out": "a", "len": 2**25},
    ),
    "wrong-stride": plane(
        f"{XY} if (x >= w || y >= h) return;\nint at = y * h + x;  // FIX\nout[at] = 1;  // FAULT",
        inside(lambda x, y: y * 30 + x),
    ),
    "wrong-stride: in a macro": replace(
        spot := plane(
            f"{XY}\nif (x < w && y < h) out[AT(y, x)] = 1;  // FAULT",
            inside(lambda x, y: y * 30 + x),
        ),
        kernel=f"#define AT(r, c) ((r) * h + (c))  // FIX\n{spot.kernel}",
    ),
    "wrong-stride: of another buffer": Scene(
        f"""__global__ void k(float* out, const float* in, int w, int h, int ld) {{
        {XY} if (x >= w || y >= h) return;
        float v = in[y * ld + x];
        out[y * ld + x] = v;  // FAULT // FIX
        }}""",
        """cudaMalloc(&a, sizeof(float) * n * m);
        cudaMalloc(&b, sizeof(float) * 24 * m);
        k<<<dim3(3, 4), dim3(8, 8)>>>(a, b, n, m, 24);""",
        dict(a=2400, b=2880),
        {"out": "a", "in": "b", "w": 20, "h": 30, "ld": 24},
        (3, 4),
        (8, 8),
        "a",
        inside(lambda x, y: y * 24 + x),
    ),
    "wrong-stride: in a volume": plane(
        f"""{XY} if (x >= w || y >= h) return;
        for (int z = 0; z < 3; z++) out[(z * h + y) * h + x] = 1;  // FAULT // FIX""",
        lambda x, y: [(z * 30 + y) * 30 + x for z in range(3) if x < 20 and y < 30],
        PLANE.replace("n * m", "n * m * 3"),
        buffers=dict(a=7200, b=7200),
    ),
    "wrong-stride: inside a border": plane(
        f"{XY}\nif (x > 0 && y > 0 && x < w - 1 && y < h - 1)\n"
        "out[y * h + x] = 1;  // FAULT // FIX",
        lambda x, y: [y * 30 + x] * (0 < x < 19 and 0 < y < 29),
    ),
    "wrong-stride: from a flat index": plane(
        f"""{I} if (i >= w * h) return;
        int x = i % w, y = i / w;
        out[y * h + x] = 1;  // FAULT // FIX""",
        lambda i, _: [i // 20 * 30 + i % 20] * (i < 600),
        PLANE.replace("<<<g, t>>>", "<<<(n * m + 63) / 64, 64>>>"),
        grid=(10,),
        block=(64,),
    ),
    "swapped-arguments": plane(
        f"{XY}\nif (x < w && y < h) out[y * w + x] = in[x];  // FAULT",
        inside(lambda x, y: x, w=30, h=20),
        """cudaMalloc(&a, sizeof(float) * n * m);
        cudaMalloc(&b, sizeof(float) * n);
        int w = n, h = m;
        k<<<dim3(4, 4), dim3(8, 8)>>>(a, b, h, w);  // FIX""",
        buffers=dict(a=2400, b=80),
        arguments={"out": "a", "in": "b", "w": 30, "h": 20},
        grid=(4, 4),
        **READ,
    ),
    "swapped-buffers": row(
        f"{I}\nif (i < len) out[i] = in[2 * i] + in[2 * i + 1];  // FAULT",
        below(100, lambda i: 2 * i),
        f"cudaMalloc(&a, 2 * n * sizeof(float));\n{B}\n{LAUNCH}  // FIX",
        buffers=dict(a=800, b=400),
        **READ,
    ),
    "either-guard": plane(
        f"{XY}\nif (x >= w && y >= h) return;  // FIX\nout[y * w + x] = 1;  // FAULT",
        lambda x, y: [y * 20 + x] * (x < 20 or y < 30),
    ),
    "signed-byte-index": row(
        f"{I} if (i >= len) return;\nint c = ((char*)in)[i];  // FIX\nout[c] += 1;  // FAULT",
        lambda i: [-61] * (i == 7),
        buffers=dict(a=1024, b=400),
    ),
    "count-in-bytes": row(
        COPY,
        below(400),
        f"{A}\n{B}\nsize_t bytes = n * sizeof(float);\n k<<<2, 64>>>(a, b, bytes);  // FIX",
        arguments={"out": "a", "in": "b", "len": 400},
    ),
    "count-too-large": row(
        COPY,
        below(120),
        f"{A}\n{B}\ncudaMemcpy(b, h, n * 4, cudaMemcpyHostToDevice);\n"
        " k<<<2, 64>>>(a, b, m);  // FIX",
        arguments={"out": "a", "in": "b", "len": 120},
        written=dict(b=400),
        **READ,
    ),
    "wrong-limit": plane(
        f"{XY}\nif (x >= w || y >= w) return;  // FIX\nout[y * w + x] = 1;  // FAULT",
        inside(lambda x, y: y * 30 + x, w=30, h=30),
        arguments={"out": "a", "in": "b", "w": 30, "h": 20},
        grid=(4, 3),
    ),
    "no-guard: but one on the wrong index": row(
        f"{I}\nif (threadIdx.x < len) out[i] = 1;  // FAULT // FIX", below(128)
    ),
    "no-guard: beside an optional pointer": row(
        f"{I}  // FIX\nfloat v = in ? in[i] : out[i];  // FAULT",
        below(128),
        f"{A}\n k<<<(n + 63) / 64, 64>>>(a, nullptr, n);",
        buffers=dict(a=400),
        arguments={"out": "a", "in": 0, "len": 100},
        access="read",
    ),
    "null-pointer": row(
        COPY,
        lambda i: [i - BASE // 4] * (i < 100),
        f"{A}\nb = NULL;  // FIX\n{LAUNCH}",
        buffers=dict(a=400),
        arguments={"out": "a", "in": 0, "len": 100},
        access="read",
    ),
    "wild-pointer": row(
        COPY,
        lambda i: [i + 2**40] * (i < 100),
        f"{A}\n{LAUNCH}  // FIX",
        buffers=dict(a=400),
        arguments={"out": "a", "in": BASE + 2**42, "len": 100},
        access="read",
    ),
    "size-in-elements": row(
        COPY, below(100), f"cudaMalloc(&a, n);  // FIX\n{B}\n{LAUNCH}", buffers=dict(a=100, b=400)
    ),
    "wrong-sizeof": row(
        COPY,
        below(100),
        f"size_t bytes = n * sizeof(short);  // FIX\ncudaMalloc(&a, bytes);\n{B}\n{LAUNCH}",
        buffers=dict(a=200, b=400),
    ),
    "short-allocation": row(
        COPY,
        below(100),
        f"cudaMalloc(&a, m * sizeof(float));  // FIX\n{B}\n{LAUNCH}",
        buffers=dict(a=280, b=400),
    ),
    "slot-per-block": row(
        "if (threadIdx.x == 0) out[blockIdx.x] = 1;  // FAULT",
        lambda i: [i // 64] * (i % 64 == 0),
        f"cudaMalloc(&a, n / 64 * sizeof(float));  // FIX\n{B}\n{LAUNCH}",
        buffers=dict(a=4, b=400),
    ),
    "short-dynamic-shared": row(
        TILE.replace("tile[threadIdx.x]", "tile[blockDim.x + threadIdx.x]"),
        lambda i: [64 + i % 64],
        f"{A}\n{B}\nsize_t room = 64 * sizeof(float);  // FIX\n k<<<2, 64, room>>>(a, b, n);",
        buffers=dict(a=400, b=400, shared=256),
        buffer="shared",
        shared_bytes=256,
    ),
    "short-array": row(
        "__shared__ float tile[32];  // FIX\ntile[threadIdx.x] = 0;  // FAULT",
        lambda i: [i % 64],
        buffers=dict(a=400, b=400, shared=128),
        buffer="shared",
    ),
    "short-array: with no room for its halo": row(
        "__shared__ float tile[64];  // FIX\ntile[threadIdx.x + 2] = 0;  // FAULT",
        lambda i: [i % 64 + 2],
        buffers=dict(a=400, b=400, shared=256),
        buffer="shared",
    ),
    "sentinel-index": gather(-1),
    "sentinel-index: beside other data": row(
        f"{I} if (i >= len) return;\nint r = ((int*)in)[i];  // FIX\n"
        "int c = ((int*)in)[len - 1 - i];\nout[r * 10 + c] = 1;  // FAULT",
        lambda i: [2553] * (i == 7),
    ),
    "one-based-index": gather(50),
    "freed": row(COPY, below(100), f"{A}\n{B}\ncudaFree(b);  // FIX\n{LAUNCH}", **READ),
    "short-fill": row(
        COPY,
        below(100),
        f"{A}\n{B}\ncudaMemset(b, 0, n);  // FIX\n{LAUNCH}",
        written=dict(b=100),
        **UNWRITTEN,
    ),
    "never-written": row(COPY, below(100), f"{A}\n{B}  // FIX\n{LAUNCH}", **UNWRITTEN),
    "short-grid": row(
        COPY,
        lambda i: [i] * (64 <= i < 100),
        f"{A}\n{B}\nfill<<<n / 64, 64>>>(b, n);  // FIX\n{LAUNCH}",
        before=f"__global__ void fill(float* v, int n) {{ {I} if (i < n) v[i] = 1; }}",
        **UNWRITTEN,
    ),
    "read-border": row(
        COPY,
        lambda i: [i] * (i in (0, 99)),
        f"{A}\n{B}\nfill<<<2, 64>>>(b, n);\n{LAUNCH}",
        before=f"__global__ void fill(float* v, int n) {{ {I}\n"
        f"if (i > 0 && i < n - 1) v[i] = 1; }}  // FIX",
        **UNWRITTEN,
    ),
}
