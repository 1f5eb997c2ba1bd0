import subprocess
import sys
from pathlib import Path

import pytest

from sanitize_runner.collect.copies import extent
from sanitize_runner.collect.copies.listing import Limits
from sanitize_runner.model.vocabulary import TOOLS
from sanitize_runner.storage.settings_file import load_settings
from tests.support import cli, needs, reasons
from tests.support.stand_in_trials import checked, edit, output_of, state_of, tried, write

pytestmark = [needs("cc"), needs("make")]

SOURCES = {
    "src/main.c": "#include <stdio.h>\nconst char* word(void);\nint main() { puts(word()); }\n",
    "src/word.c": "#include <word.h>\nconst char* word(void) { return WORD; }\n",
    "include/word.h": '#define WORD "broken"\n',
}
#: It does not know who needs the header.
MAKEFILE = "app: src/main.o src/word.o\n\tcc $^ -o $@\nCFLAGS = -I{include}\n"
CMAKE = """
cmake_minimum_required(VERSION 3.19)
project(app C)
add_library(word SHARED src/word.c)
target_include_directories(word PRIVATE include)
add_executable(app src/main.c)
target_link_libraries(app word)
"""
HEADER = "include/word.h"


@pytest.fixture(autouse=True)
def _a_project(sanitizer, monkeypatch):
    Path("my project").mkdir()
    monkeypatch.chdir("my project")
    write(SOURCES | {"Makefile": MAKEFILE.format(include="include")})
    sanitizer.plays("clean/memcheck-deep.log", runs=True)


def built_and_tried(sanitizer, build, *words, candidate=None, **given):
    """Nothing of the user's may change."""
    subprocess.run(build, shell=True, check=True, capture_output=True)
    work = sanitizer.home.with_name("work")
    before = state_of(work)
    trial = tried(sanitizer, candidate or edit(HEADER), *words, build=build, **given)
    assert state_of(work) == before
    return trial


def test_a_makefile_builds_the_patched_header_and_all_tools_check_it(sanitizer):
    trial = built_and_tried(sanitizer, "make", "./app")
    assert [(r.tool, r.output_tail) for r in trial.capture.runs] == [(t, "mended\n") for t in TOOLS]
    assert trial.proofs == ("include/word.h was compiled in a copy", "the copy's app ran")
    assert len(sanitizer.calls) == 1 + len(TOOLS)


@needs("cmake")
@pytest.mark.parametrize(
    "generator", ["Unix Makefiles", pytest.param("Ninja", marks=needs("ninja"))]
)
@pytest.mark.parametrize("folder", ["build", "../elsewhere", "../link/build"])
def test_a_cmake_tree_is_pointed_at_its_copy(sanitizer, generator, folder):
    write({"CMakeLists.txt": CMAKE})
    Path("../link").symlink_to(Path.cwd())
    source = Path.cwd().with_name("link") if "link" in folder else "."
    subprocess.run(["cmake", "-G", generator, "-S", source, "-B", folder], check=True)
    trial = built_and_tried(sanitizer, f"cmake --build {folder}", f"{folder}/app", tool="memcheck")
    assert output_of(trial) == "mended\n"
    assert trial.proofs[1].endswith("/libword.so ran")


@needs("cmake")
def test_from_the_build_folder_the_sources_are_copied_too(sanitizer, monkeypatch):
    write({"CMakeLists.txt": CMAKE})
    subprocess.run(["cmake", "-B", "../out"], check=True)
    candidate = edit(HEADER)
    monkeypatch.chdir("../out")
    trial = built_and_tried(sanitizer, "make", "./app", candidate=candidate, tool="memcheck")
    assert output_of(trial) == "mended\n"


@pytest.mark.parametrize(
    ("build", "words"),
    [
        ("cc -I'{top}/include' '{top}'/src/*.c -o {work}/app > {work}/log", ["{work}/app"]),
        ("make -C '{top}'", ["{top}/app"]),
        ("cd ~/'my project' && make", ["./app"]),
        ("""make -C "$HOME"/'my project'""", ["./app"]),
        ("cd ~/my\\ project && make", ["sh", "-c", "cd src && ../app > {work}/out; ../app"]),
        ('make -C "${{UNSET:-{top}}}"', ["./app"]),
        ("sh {work}/build.sh", ["sh", "{work}/run.sh"]),
        ('cd "$TOP" && make', ["env", "{top}/app"]),
    ],
)
def test_full_paths_are_pointed_into_the_copy(sanitizer, monkeypatch, build, words):
    places = {"top": Path.cwd(), "work": Path.cwd().parent}
    write({"Makefile": MAKEFILE.format(include=f'"{Path.cwd()}/include"')})
    write({"../build.sh": f"make -C '{Path.cwd()}'", "../run.sh": f"'{Path.cwd()}/app'"})
    monkeypatch.setenv("HOME", str(places["work"]))
    monkeypatch.setenv("TOP", str(places["top"]))
    build, *words = (word.format(**places) for word in (build, *words))
    subprocess.run(build, shell=True, check=True)
    with checked(sanitizer, *words, build=build, tool="memcheck") as (trials, _, _):
        before = state_of("..")
        [trial] = trials.run([edit(HEADER)])
    assert (output_of(trial), state_of("..")) == ("mended\n", before)


@needs("nvcc")
def test_a_python_file_must_be_seen_to_run_from_the_copy(sanitizer):
    write({"main.py": "print('broken'); raise SystemExit", "unused.py": "'broken'"})

    def trial(file):
        return built_and_tried(sanitizer, "true", sys.executable, "main.py", candidate=edit(file))

    used = trial("main.py")
    assert (output_of(used), used.proofs) == ("mended\n", ("the copy's main.py ran",))
    assert trial("unused.py").obstacle == "nothing that holds the patched unused.py ran"


def test_the_copy_is_built_with_line_info(sanitizer):
    write({"k.cu": "__global__ void broken(int* v) { *v = 1; }\nint main() {}\n"})
    build, words = "nvcc k.cu -o app && nvcc -ptx k.cu", ["sh", "-c", "./app; grep -c .loc k.ptx"]
    trial = built_and_tried(sanitizer, build, *words, candidate=edit("k.cu"), tool="memcheck")
    assert (int(output_of(trial)) > 0, ".loc" in Path("k.ptx").read_text()) == (True, False)


def test_a_patch_that_does_not_build_gives_its_errors(sanitizer):
    trial = built_and_tried(sanitizer, "make", "./app", candidate=edit("src/word.c", "WORD", "x"))
    place = trial.capture.builds[0].diagnostics[0].location
    assert (trial.obstacle, reasons(trial.capture)) == (None, ["build-failed"])
    assert (place.file, place.line) == ("src/word.c", 2)


@pytest.mark.parametrize(
    ("build", "words", "obstacle"),
    [
        ("true", ["./app"], "the patched include/word.h was not compiled"),
        ("make", ["true"], "nothing that holds the patched include/word.h ran"),
        ("make", ["sh", "-c", "./app; ./starts-the-original"], "the original's app ran in place"),
        ("make nothing", ["./app"], "a copy does not build, even without the patch"),
        ("make && make install", ["./app"], "the build command installs"),
    ],
)
def test_a_trial_that_shows_nothing_says_why(sanitizer, build, words, obstacle):
    app = Path("app").resolve()
    main = f'#include <unistd.h>\nint main() {{ execl("{app}", "{app}", NULL); }}'
    subprocess.run("make; cc -xc - -o starts-the-original", shell=True, input=main.encode())
    trial = tried(sanitizer, edit(HEADER), *words, build=build, tool="memcheck")
    assert (trial.obstacle[: len(obstacle)], trial.proofs) == (obstacle, ())


def test_the_project_is_the_repository_unless_that_is_too_large(sanitizer, monkeypatch):
    write({"../.git/HEAD": "", "../beside": "", **{f"../many/{n}": "" for n in range(30)}})
    words = ["sh", "-c", "./app; cd ..; ls -A"]
    whole = built_and_tried(sanitizer, "make", *words, tool="memcheck")
    assert output_of(whole) == "mended\nbeside\nmany\nmy project\n"
    words = ["sh", "-c", './app; ls $(dirname "$PWD")']
    monkeypatch.setattr(extent, "PROJECT_LIMITS", Limits(20, 1))
    assert output_of(built_and_tried(sanitizer, "make", *words)) == "mended\nmy project\n"
    monkeypatch.setattr(extent, "PROJECT_LIMITS", Limits(3, 1))
    assert "over 3 files or 1 MB" in built_and_tried(sanitizer, "make", "./app").obstacle


def test_a_home_folder_is_no_project(sanitizer, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("include").resolve()))
    assert "no project's own folder" in built_and_tried(sanitizer, "make", "./app").obstacle


def test_an_environment_is_used_where_it_is(sanitizer, monkeypatch):
    monkeypatch.setattr(extent, "PROJECT_LIMITS", Limits(50, 1))
    write({"env/pyvenv.cfg": "", "env/large": "x" * (2 << 20)})
    write({"env/build.sh": "test -f env/large && make", "env/installed.h": "// broken"})
    trial = built_and_tried(sanitizer, "sh env/build.sh", "./app", tool="memcheck")
    assert output_of(trial) == "mended\n"
    installed = built_and_tried(sanitizer, "make", "./app", candidate=edit("env/installed.h"))
    assert installed.obstacle == "env/installed.h is installed, and has no copy"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--build", "make", "src/main.c"], "is for a command"),
        (["--build", " ", "true"], "`build`"),
    ],
)
def test_a_misused_build_is_a_usage_error(words, message):
    done = cli("run", *words)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_the_build_of_a_settings_file_runs_beside_it_and_spares_sources(sanitizer, monkeypatch):
    write({"sanitize-runner.toml": 'build = "make"\n', "one.c": "int main() {}"})
    assert sanitizer.run("--tool", "memcheck", "one.c").returncode != 2
    candidate, file = edit(HEADER), Path("sanitize-runner.toml").resolve()
    monkeypatch.chdir("src")
    build = load_settings(file, {}).build
    trial = built_and_tried(sanitizer, build, "../app", candidate=candidate, tool="memcheck")
    assert output_of(trial) == "mended\n"
