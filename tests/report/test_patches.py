"""What merging and redaction do to patches."""

from itertools import permutations

from sanitize_runner.model.findings import SetAside
from sanitize_runner.report.merge import merged
from sanitize_runner.report.redact import redacted
from tests.support.patches import finding_with, of_every_sort, patch_of


def test_a_verified_patch_outranks_an_untested_one_and_brings_its_cause():
    proven = finding_with(patch_of(cause="missing-guard"))
    proven.diagnosis.cause = "missing-guard"
    guessed = finding_with(patch_of(new=b"!=", status="untested"))
    for findings in permutations([proven, guessed, finding_with()]):
        (joined,) = merged(findings)
        assert (joined.patch, joined.diagnosis, joined.count) == (proven.patch, proven.diagnosis, 3)


def test_an_untested_patch_outranks_none_unless_it_was_rejected():
    guessed = finding_with(patch_of(status="untested"))
    for other, patch in (
        (finding_with(), guessed.patch),
        (finding_with(None, patch_of(new=b"!=", status="rejected")), guessed.patch),
        (finding_with(None, patch_of(status="rejected")), None),
    ):
        assert [merged(pair)[0].patch for pair in permutations([guessed, other])] == [patch] * 2


def test_redaction_drops_every_patch():
    report = of_every_sort()
    report.findings[0].members = [finding_with(patch_of())]
    report.set_aside = [SetAside(by="noise", reason="Known", finding=finding_with(patch_of()))]
    assert "--- a/" in report.model_dump_json()
    assert "--- a/" not in redacted(report).model_dump_json()
