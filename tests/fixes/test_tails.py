"""The last vector is moved in part, and what the edits write compiles."""

import subprocess
from pathlib import Path

import pytest

from sanitize_runner import diffs
from sanitize_runner.diagnosis import diagnose
from sanitize_runner.fixes import patches_for
from tests.diagnosis.scenes import READ, I, below, row
from tests.fixes.lines import offered
from tests.fixes.test_barriers import SPLITS, race_in
from tests.support import needs

LOAD = "float4 v = ((const float4*)in)[i];  // FAULT"
STORE = "((float4*)out)[i] = "


def vectors(body, guard="if (i * 4 >= len) return;", **changes):
    arguments, buffers = {"out": "a", "in": "b", "len": 101}, dict(a=404, b=404)
    usual = dict(buffers=buffers, arguments=arguments, width=16)
    return row(f"{I} {guard}\n{body}", below(26), **usual | changes)


TAILS = {
    "a store": (
        vectors(f"{STORE}make_float4(0, 1, 2, 3);  // FAULT"),
        "const float4 value = make_float4(0, 1, 2, 3); | "
        "if (i * 4 + 4 <= len) ((float4*)out)[i] = value; | "
        "else memcpy(&((float4*)out)[i], &value, (len - i * 4) * sizeof(float));",
    ),
    "by an element's index, under a bare guard": (
        vectors("*(float4*)(out + at) = v;  // FAULT", "float4 v{}; int at = 4 * i; if (at < len)"),
        "{ if (at + 4 <= len) *(float4*)(out + at) = v; "
        "else memcpy((float4*)(out + at), &v, (len - at) * sizeof(float)); }",
    ),
    "element by element": (
        vectors(f"{LOAD}\nv.x = expf(v.x); v.y = expf(v.y);\n{STORE}v;", **READ),
        "float4 v = {}; | if (i * 4 + 4 <= len) v = ((const float4*)in)[i]; | "
        "else memcpy(&v, &((const float4*)in)[i], (len - i * 4) * sizeof(float)); | "
        "if (i * 4 + 4 <= len) ((float4*)out)[i] = v; | else memcpy(",
    ),
    "a copy": (
        vectors(f"{STORE}((const float4*)in)[i];  // FAULT", **READ),
        "float4 value = {}; | if (i * 4 + 4 <= len) value = ((const float4*)in)[i]; | ",
    ),
    "from an array, as a PyTorch extension has it": (
        vectors(
            "float r[4];\n"
            "for (int k = 0; k < 4; ++k) r[k] = i * 4 + k < len ? in[i * 4 + k] : 0.f;\n"
            "reinterpret_cast<float4*>(out)[i] = make_float4(r[0], r[1], r[2], r[3]);  // FAULT"
        ),
        "const float4 value = make_float4(r[0], r[1], r[2], r[3]); | if (i * 4 + 4 <= len) rei",
    ),
    "in a loop, through pointers to vectors": (
        vectors(
            "for (int j = i; j < (len + 3) / 4; j += 128) to[j] = twice(from[j]);  // FAULT",
            "auto* to = (float4*)out; auto* from = (const float4*)in;",
            before="__device__ float4 twice(float4 v) { return {2 * v.x, 2 * v.y, v.z, v.w}; }",
            **READ,
        ),
        "for (int j = i; j < (len + 3) / 4; j += 128) { float4 value = {}; if (j * 4 + 4 <= len)",
    ),
    "a sum": (
        vectors(f"{LOAD}\natomicAdd(out, v.x + v.y + v.z + v.w);", **READ),
        "float4 v = {};",
    ),
}


@pytest.mark.parametrize("name", TAILS)
def test_the_patch(name):
    scene, expected = TAILS[name]
    assert offered(scene.case())[0].startswith(expected)


@pytest.mark.parametrize(
    "use",
    [
        "out[i] = fminf(v.x, v.w);",
        f"{STORE}make_float4(v.w, v.z, v.y, v.x);",
        f"float m = fmaxf(v.x, v.w);\n{STORE}make_float4(v.x - m, v.y - m, v.z - m, v.w - m);",
    ],
)
def test_padding_that_would_count_is_a_choice(use):
    patch, choices = offered(vectors(f"{LOAD}\n{use}", **READ).case())
    assert patch is None
    assert choices[0].startswith("float4 v = {};")


@needs("nvcc")
def test_tails_and_splits_compile():
    def patched(case, file):
        patch, _ = patches_for(case, diagnose(case))
        return diffs.replaced(
            Path(file).read_bytes(), diffs.replacements_in(patch.content)
        ).decode()

    codes = [patched(scene.case(), "app.cu") for scene, _ in TAILS.values()]
    codes += [patched(race_in(body), "a.cu") for body in SPLITS]
    Path("all.cu").write_text("".join(f"namespace n{n} {{{c}}}\n" for n, c in enumerate(codes)))
    subprocess.run(["nvcc", "-ptx", "all.cu"], check=True)
