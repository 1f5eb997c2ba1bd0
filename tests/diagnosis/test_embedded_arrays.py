"""An array inside an object travels with each copy of it, so it is no pointer to the host."""

import pytest

from tests.diagnosis.scene import Scene, line_of
from tests.diagnosis.scenes import A, I

TAPS = "struct Taps { unsigned lag[3]; float weight[3]; }; struct Filter { Taps taps; };"
TRANSPORTS = {
    "by value": ("Filter f", "f.taps", "", "f"),
    "in device memory": (
        "const Filter* f",
        "f->taps",
        "Filter* d; cudaMalloc(&d, sizeof f); cudaMemcpy(d, &f, sizeof f, kind);",
        "d",
    ),
}


def delayed(parameter, taps, upload, argument):
    return Scene(
        f"""{TAPS}
        __global__ void k(float* v, {parameter}) {{ {I} float sum = 0;
        for (int j = 0; j < 3; j++) {{ unsigned from = i - {taps}.lag[j];  // FIX
        sum += {taps}.weight[j] * v[from]; }}  // FAULT
        }}""",
        f"{A}\nFilter f; {upload}\n k<<<1, 64>>>(a, {argument});",
        dict(a=400),
        dict(v="a"),
        (1,),
        (64,),
        "a",
        lambda i, _: [(i - 5) % 2**32],
        access="read",
    )


@pytest.mark.parametrize("name", TRANSPORTS)
def test_it_is_not_blamed_for_another_access_of_its_line(name):
    diagnosis = delayed(*TRANSPORTS[name]).explain().diagnosis
    assert (diagnosis.cause, diagnosis.fix_at.line) == ("index-overflow", line_of("// FIX"))


def test_its_own_address_is_still_the_hosts():
    scene = delayed("const float* weight", "", "", "f.taps.weight")
    scene.kernel = scene.kernel.replace(".lag[j]", "0").replace(".weight[j] * v[from]", "weight[j]")
    scene.elements = lambda i, _: [1 << 36]
    assert scene.explain(is_recorded=False).diagnosis.cause == "host-pointer"
