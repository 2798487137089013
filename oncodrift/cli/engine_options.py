"""The engine's settings, as options of ``train``, ``replay`` and ``serve``."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from oncodrift.cli.shared_options import PREFIX, Config, Horizons, Stratify
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.pretrained.model_file import ModelFile
    from oncodrift.profiles.cohort import Cohort

FILES = ("config", "gene_list", "pretrained", "gate")
RISK = {
    "risk_rule": "rule",
    "risk_covariate": "covariates",
    "risk_screen": "screen",
    "stratify": "stratify",
    "horizon": "horizons",
}
"""The options of the risk model, and their names among its settings."""


@dataclass(frozen=True)
class EngineOptions:
    """The engine's settings. One that is not given keeps the state's value, or the preset's."""

    config: Config = None
    pretrained: Annotated[
        Path | None,
        Option(metavar="NAME|FILE", help="A bundled model or a model file to start from."),
    ] = None
    gate: Annotated[
        Path | None,
        Option(metavar="COHORT", help="A labelled cohort that each new model must pass, or none."),
    ] = None
    preset: Annotated[
        Literal["default", "paper"] | None, Option(help="paper is FDD-ES as it was published.")
    ] = None
    kb: Annotated[
        Literal["ranball", "panel", "centroid", "lvtrees", "svm", "none"] | None,
        Option(
            "--kb",
            "--model",
            envvar=[f"{PREFIX}_KB", f"{PREFIX}_MODEL"],
            show_envvar=False,
            help="The knowledge base. Default: ranball.",
        ),
    ] = None
    panel: Annotated[
        str | None,
        Option(help="Starting genes: m3, pam50, oncotype-dx, endopredict, a file, or none."),
    ] = None
    gene_list: Annotated[
        Path | None, Option(help="A file of the genes that a new state keeps.")
    ] = None
    classes: Annotated[
        str | None, Option(help="The only labels to accept, with commas between them.")
    ] = None
    absent: Annotated[
        list[str] | None,
        Option(help="SOURCE=CLASS,CLASS: classes that a lab's scheme lacks. May be repeated."),
    ] = None
    window: Annotated[
        int | None, Option(help="Labels in a window. Default: 50, and 200 after the first 600.")
    ] = None
    window_genes: Annotated[
        int | None, Option(help="Genes that mRMR selects in a window. Default: 10.")
    ] = None
    criterion: Annotated[
        Literal["mid", "miq", "fcq"] | None, Option(help="mRMR's criterion. Default: mid.")
    ] = None
    top_k: Annotated[int | None, Option(help="Trees that vote. Default: 3.")] = None
    level: Annotated[
        float | None, Option(help="How often the status 'called' must be right. Default: 0.9.")
    ] = None
    memory: Annotated[int | None, Option(help="Labelled profiles to refit on. Default: 2000.")] = (
        None
    )
    covariate: Annotated[
        list[str] | None, Option(help="For the centroid: a sheet's column. May be repeated.")
    ] = None
    adjust_batches: Annotated[
        bool | None, Option("--adjust-batches", help="For the centroid: even out the sources.")
    ] = None
    risk_rule: Annotated[
        Literal["ridge", "paper"] | None, Option(help="The risk model. Default: the preset's.")
    ] = None
    risk_covariate: Annotated[
        list[str] | None, Option(help="A sheet's column for the risk model. May be repeated.")
    ] = None
    risk_screen: Annotated[
        bool | None,
        Option(help="Add the genes that prove prognostic to the panel's (the default)."),
    ] = None
    stratify: Stratify = None
    horizon: Horizons = None
    seed: Annotated[int | None, Option(help="Default: 0.")] = None

    def given(self) -> dict[str, Any]:
        """The settings that were named, under the engine's names."""
        chosen = {name: value for name, value in asdict(self).items() if value not in (None, [])}
        chosen["risk"] = {RISK[name]: chosen.pop(name) for name in RISK if name in chosen}
        if self.covariate:
            chosen["covariates"] = chosen.pop("covariate")
        if self.panel is not None:
            from oncodrift.api.training import panel_genes

            chosen["panel"] = panel_genes(self.panel)
        if self.classes is not None:
            chosen["classes"] = _names(self.classes)
        if self.absent:
            chosen["absent"] = _absent_classes(self.absent)
        return {name: value for name, value in chosen.items() if name not in FILES}

    def keywords(self) -> dict[str, Any]:
        """The same for ``oncodrift.train`` and ``oncodrift.replay``, which read the files."""
        files = {"gene_list": self.gene_list, "pretrained": self.pretrained, "gate": self.gate}
        return self.given() | files

    def check(self) -> None:
        """Refuse a value that is out of range before a state is opened."""
        from oncodrift.api.training import check_ranges

        check_ranges(self.given())

    def model_file(self) -> "ModelFile | None":
        from oncodrift.api.training import starting_model

        return starting_model(self.pretrained, self.given())

    def gate_cohort(self, state: Path) -> "Cohort | Literal[False] | None":
        from oncodrift.api.training import Setup

        if self.gate is None:
            return None
        return Setup.of(state, self.given(), self.pretrained, self.gate).gate

    def genes(self) -> tuple[str, ...]:
        from oncodrift.api.training import state_genes

        return state_genes(self.gene_list)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _absent_classes(texts: list[str]) -> dict[str, list[str]]:
    absent: dict[str, list[str]] = {}
    for text in texts:
        source, equals, classes = text.partition("=")
        if not (equals and source.strip()):
            raise InputError(f"--absent takes SOURCE=CLASS, such as lab-a=Normal, not {text!r}")
        absent.setdefault(source.strip(), []).extend(_names(classes))
    return absent
