import pytest

from tests.support import marked, parsed, whole_log


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        ("Missing wait", "nobody has waited"),
        ("Missing init", "before it is initialized"),
        ("Already initialized. Invalidate before reinitializing", "still valid"),
        ("Barrier overflow", "More threads arrive"),
        ("Invalid arguments", "mbarrier"),
        ("Something new", "mbarrier"),
    ],
)
def test_an_mbarrier_error_is_not_divergence(problem, words):
    record = f"""
Barrier error detected. {problem}.
    at ring(Args)+0x2a30
    by thread (64,0,0) in block (6,0,0)
    Barrier is located at shared address 0x8420
"""
    (finding,) = parsed(whole_log(marked(record))).findings
    assert words in finding.diagnosis.summary
    assert "mask" not in finding.diagnosis.fix
