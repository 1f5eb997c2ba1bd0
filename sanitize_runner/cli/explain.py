import click


@click.command("explain")
@click.argument("words", nargs=-1, metavar="[WHAT]")
def command(words: tuple[str, ...]) -> None:
    """Explain a kind, a cause or a CUDA error.

    \b
      sanitize-runner explain 719
      sanitize-runner explain off-by-one
      sanitize-runner explain unspecified launch failure
    """
    from rich.text import Text

    from sanitize_runner.cli.console import show
    from sanitize_runner.formats.terminal import row
    from sanitize_runner.knowledge.explain import Explanation, contents, explain

    def section(each: Explanation, width: int) -> Text:
        rows = (line for label, text in each.rows.items() for line in row(label, text, width))
        return Text("\n").join([Text(each.title, "bold"), *rows])

    found = explain(" ".join(words)) if words else [contents()]
    show(lambda width: Text("\n\n").join(section(each, width) for each in found))
