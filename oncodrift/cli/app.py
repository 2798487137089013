"""The ``oncodrift`` command: lists the subcommands and turns bad input into one message."""

import atexit
import dataclasses
import functools
import gc
import inspect
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from oncodrift import __version__
from oncodrift.cli.commands import (
    analysis,
    calling,
    cohorts,
    demo,
    learning,
    pretrained,
    publish,
    serve,
    unnamed,
    upkeep,
)
from oncodrift.cli.terminal import notes_on_terminal, say
from oncodrift.errors import InputError

COLLECT_AFTER = 10_000
"""New objects between two runs of the garbage collector."""

COMMANDS: tuple[Callable[..., None], ...] = (
    upkeep.backup,
    calling.classify,
    demo.demo,
    analysis.evaluate,
    calling.explain,
    pretrained.export,
    upkeep.forget,
    unnamed.groups,
    cohorts.inspect,
    analysis.markers,
    pretrained.models,
    publish.publish,
    learning.replay,
    upkeep.restore,
    upkeep.review,
    upkeep.rollback,
    serve.serve,
    cohorts.simulate,
    analysis.survival,
    learning.train,
    calling.validate,
    upkeep.versions,
)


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
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
        # Rich tracebacks can print local variables, and those hold patient data.
        pretty_exceptions_enable=False,
    )
    for command in COMMANDS:
        # Left to itself, the list of commands cuts each description to one line.
        app.command(short_help=command.__doc__)(_with_groups_expanded(command))
    return app


def _with_groups_expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass.

    In this way, options that several commands share are declared once.
    """
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        command(**given)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def main(arguments: list[str] | None = None) -> None:
    # Before numpy loads. The matrices are too small to gain from threads, which would only keep
    # requests waiting, and would make the last digits depend on the number of cores.
    for library in ("OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    # The libraries leave a few hundred thousand objects that live to the end. By default, the
    # collector would search them dozens of times as they load, and again on the way out.
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)
    try:
        with notes_on_terminal():
            build_app()(arguments, prog_name="oncodrift")
    except (InputError, OSError) as error:
        say(f"oncodrift: {_cause(error)}")
        sys.exit(2)
