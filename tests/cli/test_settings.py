import pytest

from oncodrift.profiles.panels import PANELS
from oncodrift.store.folder import Folder
from tests import streams


@pytest.fixture
def train(oncodrift, tmp_path):
    data = streams.save(tmp_path / "lab", rows=range(12))

    def run(*options, status=0):
        said = oncodrift("train", data, "--state", tmp_path / "state", *options, status=status)
        return said.err if status else Folder(tmp_path / "state").engine()

    return run


def test_an_option_beats_a_variable_which_beats_the_file(train, tmp_path, monkeypatch):
    (file := tmp_path / "settings.toml").write_text(
        'seed = 1\ntop-k = 1\nwindow_genes = 7\nmodel = "centroid"\nadjust-batches = true\n'
        'horizon = [6, 24]\nport = 9000\nclasses = ["subtype-1", "subtype-2", "subtype-3"]'
    )
    monkeypatch.setenv("ONCODRIFT_SEED", "2")
    monkeypatch.setenv("ONCODRIFT_TOP_K", "2")
    settings = train("--config", file, "--seed", 3).settings
    assert (settings.seed, settings.top_k, settings.window_genes) == (3, 2, 7)
    assert (settings.kb, settings.adjust_batches, len(settings.classes)) == ("centroid", True, 3)
    assert settings.risk.horizons == (6, 24)


@pytest.mark.parametrize("name", ["ONCODRIFT_KB", "ONCODRIFT_MODEL"])
def test_each_name_of_an_option_has_a_variable(train, monkeypatch, name):
    monkeypatch.setenv(name, "centroid")
    assert train().settings.kb == "centroid"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("windw = 5", "'windw' is not"), ("window = ", "not TOML"), ("window = 2", "window")],
)
def test_a_faulty_file_is_named_and_makes_no_state(train, tmp_path, text, cause):
    (file := tmp_path / "settings.toml").write_text(text)
    assert cause in train("--config", file, status=2)
    assert not (tmp_path / "state").exists()


def test_a_stored_setting_stays_changes_in_the_journal_or_is_refused(train):
    train("--seed", 4, "--preset", "paper")
    engine = train("--level", 0.8)
    assert (engine.settings.seed, engine.settings.preset, engine.model.level) == (4, "paper", 0.8)
    assert "made with seed 4" in train("--seed", 5, status=2)
    assert "made with risk rule paper" in train("--risk-rule", "ridge", status=2)


def test_a_panel_and_a_gene_list_come_from_files(train, tmp_path):
    genes = streams.cohort().genes
    (panel := tmp_path / "panel.txt").write_text("\n".join(genes[:5]))
    (listed := tmp_path / "genes.txt").write_text("\n".join(genes[:30]))
    assert "no file, nor one of: m3" in train("--panel", "pam51", status=2)
    assert PANELS["m3"][0] in train("--panel", "M3", status=2)
    engine = train("--preset", "paper", "--panel", panel, "--gene-list", listed)
    assert (engine.settings.panel, engine.model.genes) == (genes[:5], genes[:30])
    assert "genes are fixed" in train("--gene-list", panel, status=2)
