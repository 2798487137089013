"""The model format, field by field, and files of each format that was ever written."""

from pathlib import Path

import pandas as pd
import pytest
from msgspec import inspect

import oncodrift
from oncodrift.pretrained.schema import FORMAT, Contents

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1 = {
    "About": ("name:str description:str data:str platform:str licence:str caveats:[str]"),
    "HeldOut": ("folds:int top:[[int]] called:[[int]]"),
    "Card": (
        "about:About patients:[int] held_out:HeldOut|none left_out:[str] started_from:str|none "
        "oncodrift:str"
    ),
    "Confidence": ("level:float power:float wrong_share:float priors:array recent:[int]"),
    "Fit": ("means:array weights:array"),
    "Source": (
        "name:str units:str|none genes:int profiles:int mismatch:float usual:(float,float)|none "
        "gain:array|none offset:array|none uncertainty:array|none noise:float"
    ),
    "linear": (
        "raw_genes:int|none ranks:bool genes:array centre:array weights:array intercepts:array"
    ),
    "Covariate": ("name:str level:str|none centre:float spread:float limits:(float,float)"),
    "centroids": (
        "raw_genes:int genes:array linear:bool quantiles:array reference:array panel:array "
        "centres:array spreads:array centroids:array intercepts:array slope:float sharpness:float"
        " covariates:[Covariate] covariate_weights:array"
    ),
    "Population": (
        "sizes:array unknown:array centre:array spread:array subtypes:array factors:array"
    ),
    "Contents": (
        "card:Card version:int units:str|none classes:[str] absent:{[str]} tests_for_noise:bool "
        "confidence:Confidence fit:Fit|none mixture_limit:float|none sources:[Source] "
        "classifier:linear|centroids population:Population genes:[str]"
    ),
}


def spell(kind, found):
    match kind:
        case inspect.StructType(cls, fields, _, tag):
            assert cls.__module__ == Contents.__module__, f"{cls} is not the format's own"
            name = tag or cls.__name__
            found[name] = " ".join(f"{f.encode_name}:{spell(f.type, found)}" for f in fields)
            return name
        case inspect.UnionType(types):
            return "|".join(spell(each, found) for each in types)
        case inspect.TupleType(types):
            return f"({','.join(spell(each, found) for each in types)})"
        case inspect.VarTupleType(item):
            return f"[{spell(item, found)}]"
        case inspect.DictType(_, value):
            return f"{{{spell(value, found)}}}"
        case inspect.CustomType():
            return "array"
    return type(kind).__name__.removesuffix("Type").lower()


def test_the_format_is_as_it_was_promised():
    found = {}
    spell(inspect.type_info(Contents), found)
    assert (FORMAT, found) == (1, FORMAT_1)


@pytest.mark.parametrize("kb", ["ranball", "svm", "centroid"])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_file_of_any_format_gives_the_calls_that_it_gave(number, kb):
    folder = FIXTURES / f"format-{number}"
    model = oncodrift.load(folder / f"{kb}.oncodrift")
    calls = model.classify(folder / "expression.csv", samples=folder / "samples.csv")
    before = pd.read_csv(folder / f"{kb}-calls.csv")
    assert calls["top"].tolist() == before["top"].tolist()
    assert calls["confidence"].tolist() == pytest.approx(before["confidence"].tolist(), abs=0.05)
    assert (calls["top"] == calls["label"]).mean() > 0.8
    assert model.card.data == "Synthetic profiles"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_file_of_any_format_starts_a_stream(number):
    folder = FIXTURES / f"format-{number}"
    result = oncodrift.replay(
        folder / "expression.csv",
        samples=folder / "samples.csv",
        pretrained=folder / "ranball.oncodrift",
    )
    assert result.summary.metrics.accuracy > 0.8
