from pathlib import Path

import pytest

from tests.support import marked, parsed, recorded, whole_log

ATEN = "/pytorch/aten/src/ATen/native/cuda"
GENERATED = f"/cache/k4/c{'k4' * 25}a.py"


def failed(place, condition, *host):
    text = f"{place}: block: [0,0,0], thread: [5,0,0] Assertion `{condition}` failed.\n"
    lines = [
        "Warp assert",
        "    at __assertfail+0x19a0",
        "    by thread (5,0,0) in block (0,0,0)",
        "    Saved host backtrace up to driver entry point at kernel launch time",
        *(f"        Host Frame: {frame}" for frame in host),
    ]
    (finding,) = parsed(text + whole_log(marked("\n".join(lines)))).findings
    return finding


def test_the_stack_alone_names_the_operation():
    (finding,) = recorded("torch_bad_index/memcheck.log").findings
    assert (finding.title, finding.location.line) == ("Failed assertion in an embedding lookup", 5)
    assert "num_embeddings" in finding.diagnosis.fix


@pytest.mark.parametrize(
    ("file", "condition", "operation"),
    [
        ("Loss.cu", "t >= 0 && t < n_classes", "a classification loss"),
        ("Loss.cu", "input_val >= zero && input_val <= one", "binary_cross_entropy"),
        ("ScatterGatherKernel.cu", "idx_dim < index_size", "gather, scatter or one_hot"),
        ("IndexKernel.cu", "index < sizes[i]", "indexing with a tensor"),
        ("TensorCompare.cu", "probability tensor contains either `inf`", "multinomial"),
    ],
)
def test_the_assertion_alone_names_the_operation(file, condition, operation):
    finding = failed(f"{ATEN}/{file}:92: operator()", condition, "<module> in fit.py:12")
    assert (finding.title, finding.location.line) == (f"Failed assertion in {operation}", 12)


def test_the_stack_tells_apart_operations_that_share_a_kernel():
    calls = [f"at::_ops::{op}::call() [0x1] in libtorch_cpu.so" for op in ("scatter_", "one_hot")]
    finding = failed(f"{ATEN}/ScatterGatherKernel.cu:9: operator()", "idx_dim < index_size", *calls)
    assert finding.title == "Failed assertion in one_hot"


def test_the_users_own_assertion_is_not_pytorchs():
    finding = failed(
        "ext.cu:7: k", "t < n_classes", "at::_ops::gather::call() [0x1] in libtorch.so"
    )
    assert finding.diagnosis.summary == "The assertion `t < n_classes` failed."


@pytest.mark.parametrize("place", [f"{GENERATED}:30", "<unknown>:0", "<frozen importlib>:883"])
@pytest.mark.parametrize(
    ("first_line", "blamed"),
    [("torch.log_softmax(logits, -1)", 3), ("logits[labels]", 1), ("helper(logits)", 1)],
)
def test_under_torch_compile_the_one_line_that_indexes_is_blamed(place, first_line, blamed):
    Path("fit.py").write_text(
        f"def loss(logits, labels):\n    logp = {first_line}\n"
        "    return -logp.gather(1, labels[:, None]).mean()\n"
    )
    host = f"call in {GENERATED}:80", "loss in fit.py:1"
    finding = failed(f"{place}: unknown", "index out of bounds: 0 <= tmp4 < 100", *host)
    assert (finding.location.file, finding.location.line) == ("fit.py", blamed)
    assert (finding.title == "Failed assertion in gather") == (blamed == 3)
    assert "below 100" in finding.diagnosis.summary
