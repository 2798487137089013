"""The ``oncodrift`` command: finds the subcommands and turns bad input into one message."""

import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from oncodrift import __version__
from oncodrift.cli import commands
from oncodrift.cli.groups import expand_groups
from oncodrift.cli.terminal import say
from oncodrift.errors import InputError


def _show_version(asked: bool) -> None:
    if asked:
        print(f"oncodrift {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Call cancer subtypes from gene-expression profiles as they arrive. For research use."""


def build_app() -> typer.Typer:
    """Each module of ``commands`` holds a function of its own name."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
        # Rich tracebacks can print local variables, and those hold patient data.
        pretty_exceptions_enable=False,
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        command = expand_groups(getattr(module, found.name))
        # Left to itself, the list of commands cuts each description to one line.
        app.command(short_help=command.__doc__)(command)
    return app


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def main(arguments: list[str] | None = None) -> None:
    # Before numpy loads. The matrices are too small to gain from threads, which would only keep
    # requests waiting, and would make the last digits depend on the number of cores.
    for library in ("OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    try:
        build_app()(arguments, prog_name="oncodrift")
    except (InputError, OSError) as error:
        say(f"oncodrift: {_cause(error)}")
        sys.exit(2)
