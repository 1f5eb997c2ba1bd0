from pathlib import Path


def _is_at(finding, fault):
    place = finding.location
    return finding.kind == fault["kind"] and (
        "file" not in fault
        or (place and Path(place.file).name == fault["file"] and place.line in fault["lines"])
    )


def assert_matches(report, truth):
    assert report.verdict in truth["verdicts"], report.gaps
    left = list(report.findings)
    for fault in truth["findings"]:
        finding = next((each for each in left if _is_at(each, fault)), None)
        assert finding, f"{fault} is not among {[(each.title, each.location) for each in left]}"
        left.remove(finding)
        assert finding.diagnosis.cause in fault["causes"]
        if "allocated_at" in fault:
            assert finding.allocated_at.line == fault["allocated_at"]
    assert [each.title for each in left if each.kind not in truth.get("tolerated", [])] == []
