from itertools import chain, islice

import click

from sanitize_runner.cli import options
from sanitize_runner.cli.options import PATH, flag
from sanitize_runner.model.names import COMPILED_SUFFIXES
from sanitize_runner.model.vocabulary import TOOLS

_OUTPUTS = {f"--{name}" for name in (*options.OUTPUTS, "external-css", "log-dir")}
_TO_NVCC = {"include": "-I", "define": "-D", "library": "-l"}


class _RunCommand(click.Command):
    """Our options end where a command begins, but may stand anywhere around source files."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {name: each for each in self.params for name in each.opts if name[0] == "-"}
        ours: list[list[str]] = []
        words: list[str] = []
        rest = iter(args)
        for word in rest:
            if word == "--":
                words = [*words, "--", *rest] if words else list(rest)
            elif word.startswith("-") and word != "-":
                takes_value = word in known and not getattr(known[word], "is_flag", False)
                ours.append([word, *islice(rest, 1)] if takes_value else [word])
            elif words or word.endswith(COMPILED_SUFFIXES):
                words.append(word)
            else:
                words = [word, *rest]
        needed = (option for option in ours if option[0].partition("=")[0] not in _OUTPUTS)
        ctx.meta["options"] = [*chain(*needed)]
        is_command = bool(words) and not words[0].endswith(COMPILED_SUFFIXES)
        lookalikes = (word for word in words if word[:2] == "--" and word.split("=")[0] in known)
        ctx.meta["lookalike"] = next(lookalikes, None) if is_command and "--" not in args else None
        ctx.meta["words"] = words
        return super().parse_args(ctx, [*chain(*ours)])


@click.command(
    "run", cls=_RunCommand, options_metavar="[OPTIONS] (FILE.cu... [-- ARGS] | COMMAND [ARGS])"
)
@click.option(
    "--tool",
    type=click.Choice([*TOOLS, "all"]),
    multiple=True,
    help="What to check with.  [default: all for sources, memcheck for a command]",
)
@flag("--thorough", "Run a command several times: all tools, and on past a fault.")
@flag("--keep-going", "Go on past faults in the first pass, as a baseline needs.")
@flag("--fail-fast", "End a command once its fault is clear.")
@click.option("--timeout", type=float, metavar="SECONDS", help="End the whole check after this.")
@click.option("--repeat", type=int, metavar="N", help="Run N times; give each finding's rate.")
@flag("--compare-builds", "Check optimised, unoptimised and -G builds.")
@click.option("--jobs", type=int, metavar="N", help="Run up to N passes side by side.")
@click.option("--kernel", multiple=True, metavar="TEXT", help="Check only kernels so named.")
@click.option("--expect-exit", type=int, multiple=True, metavar="CODE", help="The good exit code.")
@flag(
    "--allow-no-cuda",
    "Pass a program that uses no CUDA as not applicable.",
    envvar="SANITIZE_RUNNER_ALLOW_NO_CUDA",
)
@flag("--assume-kernels", "Do not ask for proof that a kernel ran.")
@flag("--no-recorder", "Do not record buffers, launches and arguments.")
@flag("--keep-allocator", "Leave the memory pools of PyTorch, CuPy, JAX and the like on.")
@click.option("--sanitizer-flag", multiple=True, metavar="FLAG", help="Pass on to the sanitizer.")
@click.option("--nvidia-suppressions", type=PATH, metavar="XML", help="The sanitizer's own file.")
@click.option("-I", "include", multiple=True, metavar="DIR", help="Pass on to nvcc.")
@click.option("-D", "define", multiple=True, metavar="MACRO", help="Pass on to nvcc.")
@click.option("-l", "library", multiple=True, metavar="LIBRARY", help="Pass on to nvcc.")
@click.option("--arch", metavar="sm_NN", help="Build for this.  [default: the GPUs present]")
@click.option("--nvcc-flag", multiple=True, metavar="FLAG", help="Pass one word on to nvcc.")
@click.option("--build", metavar="COMMAND", help="Builds a command's project, to verify patches.")
@flag("--no-verify", "Do not build and check patches; give them as untested.")
@options.toolchain
@click.option("--log-dir", type=PATH, metavar="DIR", help="Keep the raw logs and recordings here.")
@click.option("--test-name", envvar="SANITIZE_RUNNER_TEST", metavar="NAME", help="Fills {test}.")
@options.sources
@options.reporting
@click.pass_context
def command(context: click.Context, /, **_: object) -> None:
    """Check CUDA sources or any command on the GPU.

    \b
      sanitize-runner run repro.cu -- 4000
      sanitize-runner run --html report.html ./app input.bin
      sanitize-runner run --tool all python -m pytest -x

    An output PATH may hold {rank}, {pid} and {test}; - is stdout.
    """
    from sanitize_runner.collect.side_by_side import in_background
    from sanitize_runner.toolchain.gpu import find_driver

    in_background(find_driver)  # the driver answers while we import the rest

    from sanitize_runner import pipeline
    from sanitize_runner.cli.invocation import Invocation
    from sanitize_runner.collect.target import Target
    from sanitize_runner.process.stop import Stop

    target = Target.of(context.meta["words"], context.meta["options"])
    typed = options.typed_options()
    invocation = Invocation(typed, target.files, test=f"{target.name}-{target.digest}")
    shorthands = [sign + value for name, sign in _TO_NVCC.items() for value in typed.get(name, ())]
    nvcc_flags = [*invocation.settings.nvcc_flag, *shorthands]
    settings = invocation.settings.model_copy(update={"nvcc_flag": nvcc_flags})
    if target.sources and "build" not in typed:  # the settings file's is for its commands
        settings.build = None
    progress = invocation.progress
    if word := context.meta["lookalike"]:
        progress.say(f"{word} goes to {target.name}; if it is meant for us, put it before that")
    stop = Stop(settings.timeout)
    with stop.on_signals():
        invocation.finish(pipeline.run(target, settings, progress, stop))
