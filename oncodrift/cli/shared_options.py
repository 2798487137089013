"""Options that several commands share, and the variables and file that can stand in for them."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from oncodrift.errors import InputError

PREFIX = "ONCODRIFT"


def _read_config(context: Context, file: Path | None) -> Path | None:
    """The command line comes first, then ``ONCODRIFT_*`` variables, then the file."""
    context.auto_envvar_prefix = PREFIX
    if file is None:
        return None
    import tomllib

    try:
        found = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{file} is not TOML: {error}") from None
    own = {option.name: option for option in context.command.params}
    known = {
        flag.lstrip("-").replace("-", "_"): option.name
        for command in context.find_root().command.commands.values()  # type: ignore[attr-defined]
        for option in command.params
        for flag in option.opts
    }
    context.default_map = {}
    for key, value in found.items():
        if (name := key.replace("-", "_")) not in known or isinstance(value, dict):
            raise InputError(f"{file}: {key!r} is not a setting; each is named as its option")
        if option := own.get(name) or own.get(known[name]):
            texts = [str(each) for each in (value if isinstance(value, list) else [value])]
            context.default_map[option.name or ""] = texts if option.multiple else ",".join(texts)
    return file


Config = Annotated[
    Path | None,
    Option(
        is_eager=True,
        callback=_read_config,
        envvar=f"{PREFIX}_CONFIG",
        help=f"A TOML file of options. Each can also be a variable, such as {PREFIX}_SEED.",
    ),
]

LabelDelay = Annotated[int, Option(min=0, help="Reveal each label this many samples later.")]
Shuffle = Annotated[bool, Option("--shuffle", help="Shuffle the samples within each cohort.")]
Stratify = Annotated[
    bool | None, Option(help="Give each source its own baseline hazard (the default).")
]
Horizons = Annotated[
    list[float] | None, Option(help="Months to give survival at. May be repeated.")
]
StateFolder = Annotated[Path, Option(help="The folder from train, replay or serve.")]
Token = Annotated[
    str | None, Option(help="The service's token. Give it as ONCODRIFT_TOKEN, which ps hides.")
]
