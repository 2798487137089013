"""Writing a model as one file, and listing those that come with oncodrift."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.classifying import TrainedModel
from oncodrift.api.model_cards import ModelCard
from oncodrift.api.origins import stored_history
from oncodrift.api.results import frame_of
from oncodrift.errors import InputError
from oncodrift.pretrained.encoding import FIRST_LINE
from oncodrift.pretrained.exporting import History, export_model
from oncodrift.pretrained.model_file import ModelFile, bundled_files
from oncodrift.pretrained.schema import About
from oncodrift.store.files import replacing

if TYPE_CHECKING:
    import pandas as pd

MODEL_COLUMNS = ("name", "classes", "patients", "genes", "description")


@public
def export(
    file: PathLike,
    state: TrainedModel | PathLike,
    *,
    card: Mapping[str, Any] | PathLike | None = None,
    hide_sources: bool = False,
    progress: Progress | None = None,
) -> ModelCard:
    """Write a model as one file of class-level figures, which every later release opens.

    Classes and sources of under 5 patients are left out, as are the trees and the risk model.

    Parameters
    ----------
    file
        The file to write. Only an earlier model file is replaced.
    state
        A state's folder, on which a service may be running, or a model from `train` or `replay`.
    card
        What to say of it, as a dict or a TOML file: ``name``, ``description``, ``data``,
        ``platform``, ``licence``, and a list of ``caveats``.
    hide_sources
        Whether to number the sources, in place of naming them.
    progress
        Called with the number of folds that are cross-validated for the card, and their total.

    Returns
    -------
    ModelCard
        With the file's ``hash``, its ``held_out`` scores, and what was ``left_out``.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=40, genes=100, classes=2))
    >>> card = oncodrift.export("ours.oncodrift", model, card={"data": "Synthetic profiles"})
    >>> oncodrift.load("ours.oncodrift").hash == card.hash
    True
    """
    path = arguments.path("file", file)
    hide_sources = arguments.flag("hide_sources", hide_sources)
    arguments.check_progress(progress)
    about = _about(card, path.stem)
    _check_target(path)
    history = _history_of(state, progress)
    exported = export_model(history, about, hide_sources=hide_sources, progress=progress)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as out:
        out.write(exported.data)
    return ModelCard(exported)


def _history_of(state: TrainedModel | PathLike, progress: Progress | None) -> History:
    if not isinstance(state, TrainedModel):
        if (folder := arguments.path("state", state)).is_file():
            raise InputError(f"{folder} is a file: export takes the folder of a state")
        return stored_history(folder, progress)
    if state.origin:
        return state.origin.history
    if state.state is None:
        raise InputError(
            "this model came from a file, or is a copy: export the state or the original"
        )
    history = stored_history(state.state, progress)
    if history.engine.model.version != state.version:
        raise InputError(f"{state.state} has another model by now: export the folder, or roll back")
    return history


def _about(card: Mapping[str, Any] | PathLike | None, name: str) -> About:
    where = "the card"
    try:
        if card is not None and not isinstance(card, Mapping):
            where = str(path := arguments.path("card", card))
            card = tomllib.loads(path.read_text("utf-8-sig"))
        return msgspec.convert({"name": name, **(card or {})}, About)
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{where} is not TOML: {error}") from None
    except msgspec.ValidationError as error:
        keys = ", ".join(About.__struct_fields__)
        raise InputError(f"{where} takes {keys}: {error}".replace("$.", "")) from None


def _check_target(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder: name the file to write")
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(32)) and not FIRST_LINE.match(start):
                raise InputError(f"{path} exists and is not a model file: name another")
    arguments.check_output_folder(path.parent)


@public
def models() -> "pd.DataFrame":
    """List the bundled models. `load` gives one, with its ``card``.

    Returns
    -------
    pandas.DataFrame
        Each ``name``, with its ``classes``, ``patients``, ``genes`` and ``description``.

    Examples
    --------
    >>> import oncodrift
    >>> oncodrift.models()["name"].tolist()
    ['breast-intrinsic']
    """
    return frame_of(MODEL_COLUMNS, bundled_rows())


def bundled_rows() -> list[tuple[str, str, int, int, str]]:
    contents = {name: ModelFile.read(file).contents for name, file in bundled_files().items()}
    return [
        (name, ", ".join(c.classes), sum(c.card.patients), len(c.genes), c.card.about.description)
        for name, c in contents.items()
    ]
