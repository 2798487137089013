"""``import oncodrift``: what it offers, what it loads, and how its names are documented."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import oncodrift

PUBLIC = {name: getattr(oncodrift, name) for name in oncodrift.__all__}
CALLED_BY_USERS = [
    *filter(inspect.isfunction, PUBLIC.values()),
    *(PUBLIC[name] for name in ("FDDES", "RanBALL", "Centroid", "LVTrees", "EnhancedSVM")),
    oncodrift.TrainedModel.classify,
    oncodrift.TrainedModel.report,
]


def loaded_by(code, *arguments):
    program = f"import sys\ntry:\n {code}\nfinally:\n print('\\n', *sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    return set(printed.splitlines()[-1].split())


def test_the_import_loads_no_library():
    added = loaded_by("import oncodrift; dir(oncodrift)") - loaded_by("pass")
    others = {name for name in added if name.split(".")[0] not in sys.stdlib_module_names}
    assert others == {"oncodrift", "oncodrift.errors", "oncodrift.lazy"}


def test_classifying_loads_neither_scikit_learn_nor_river(cohort, tmp_path):
    oncodrift.train(cohort[:30], state=tmp_path / "state")
    cohort[30:].to_frame().to_csv(tmp_path / "new.csv")
    for code in (
        "import oncodrift; oncodrift.load(sys.argv[1]).classify(sys.argv[2])",
        "from oncodrift.cli.app import main; main(['classify', '--state', *sys.argv[1:]])",
        "import oncodrift; oncodrift.load('breast-intrinsic')",
    ):
        loaded = loaded_by(code, tmp_path / "state", tmp_path / "new.csv")
        assert "oncodrift.engine.model" in loaded
        assert not loaded & {"sklearn", "river", "scipy.stats", "lifelines", "plotly", "jinja2"}


def test_no_subpackage_hides_a_public_name():
    """Importing ``oncodrift.survival`` would replace a function of that name."""
    modules = {path.stem for path in Path(oncodrift.__file__).parent.iterdir()}
    assert not modules & set(PUBLIC)
    with pytest.raises(AttributeError, match="no attribute 'trian'"):
        oncodrift.trian  # noqa: B018


@pytest.mark.parametrize("function", CALLED_BY_USERS, ids=lambda function: function.__qualname__)
def test_a_public_name_documents_each_parameter_and_has_an_example(function):
    text = inspect.getdoc(function)
    section = "".join(re.findall(r"(?ms)^Parameters\n-+\n(.*?)(?:^\w+\n---|\Z)", text))
    headings = [line.split(":")[0] for line in section.splitlines() if line[:1].strip()]
    documented = set(re.findall(r"\w+", " ".join(headings)))
    assert documented == set(inspect.signature(function).parameters) - {"self"}
    assert ">>> " in text


def test_the_reference_has_every_public_name():
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text()
    assert set(PUBLIC) - {"DEMO"} <= set(re.findall(r"(?m)^::: oncodrift\.(\w+)$", page))
