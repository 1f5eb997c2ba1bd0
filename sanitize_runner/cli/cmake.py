from pathlib import Path

import click


@click.command("cmake-module")
def command() -> None:
    """Print the path of the CMake module for CTest."""
    click.echo(Path(__file__).with_name("SanitizeRunner.cmake"))
