"""A first check and trials of its patches, as the pipeline makes them, with the stand-in."""

from contextlib import contextmanager
from pathlib import Path

from sanitize_runner import Report, Settings
from sanitize_runner.collect.check import Check
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.target import Target
from sanitize_runner.collect.trials import Trials
from sanitize_runner.collect.workspace import workspace
from sanitize_runner.model.options import CheckOptions, SourceOptions
from sanitize_runner.process.stop import Stop
from sanitize_runner.sources.tree import SourceTree


@contextmanager
def checked(sanitizer, *words, stop=None, **given):
    """Gives the trials, the first capture and its tree."""
    settings = Settings(sanitizer=sanitizer.path, **given)
    target, stop = Target.of([str(word) for word in words]), stop or Stop()
    options, sources = CheckOptions.of(settings), SourceOptions.of(settings)
    tree = SourceTree.of(sources, own_log=True)
    with workspace(options.log_dir) as folders:
        check = Check(target, options, tree, Progress(), stop)
        first = check.carry_out(folders, lambda capture: Report())
        yield Trials(target, options, sources, first, folders.scratch, stop), first, tree


def tried(sanitizer, candidate, *words, **given):
    with checked(sanitizer, *words, **given) as (trials, _, _):
        return trials.run([candidate])[0]


def edit(name, old="broken", new="mended"):
    path = Path(name).resolve()
    assert old.encode() in path.read_bytes()
    return {path: path.read_bytes().replace(old.encode(), new.encode())}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def output_of(trial):
    assert trial.obstacle is None, trial.obstacle
    return trial.capture.runs[0].output_tail


def state_of(folder):
    """All that a write would change."""
    paths = [Path(folder), *Path(folder).rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}
