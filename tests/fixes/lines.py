"""A patch as the lines of code that it adds."""

from sanitize_runner import diffs
from sanitize_runner.diagnosis import diagnose
from sanitize_runner.fixes import patches_for


def added(patch):
    lines = (line for each in diffs.replacements_in(patch.content) for line in each.added)
    return " | ".join(line.decode().partition("//")[0].strip() for line in lines)


def offered(case):
    """The patch, or None, and the alternatives."""
    patch, alternatives = patches_for(case, diagnose(case))
    return patch and added(patch), list(map(added, alternatives))
