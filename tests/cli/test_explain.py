import numpy as np
import pandas as pd

from tests.planted import planted, write_cohort


def test_each_label_column_gives_a_model_in_one_report(oncodrift, tmp_path):
    logs, codes, _ = planted([30, 30, 30], genes=120, effect=3)
    tissue = np.array(["blood", "marrow"])[np.arange(90) % 2]
    logs[tissue == "blood", 100:] += 3
    known = write_cohort(tmp_path / "known", logs[:80], codes[:80], tissue=tissue[:80])
    new = write_cohort(tmp_path / "new", logs[80:], codes[80:]) / "expression.csv"
    states = []
    for column in ("label", "tissue"):
        states += ["--state", tmp_path / column]
        oncodrift("train", known, "--model", "centroid", "--label-column", column, *states[-2:])
    oncodrift("explain", new, *states, "--out", tmp_path)

    matches = pd.read_csv(tmp_path / "matches.csv")
    assert len(matches) == 10 * (3 + 2)
    nearest = matches.dropna().set_index("model")
    assert nearest["class"]["label"].tolist() == [f"c{code}" for code in codes[80:]]
    assert nearest["class"]["tissue"].tolist() == tissue[80:].tolist()
    assert (nearest.proximity > 0.5).all()
    page = (tmp_path / "report.html").read_text()
    assert page.count("Proximity: label") == page.count("Proximity: tissue") == 10


def test_the_default_model_is_explained_too(oncodrift, tmp_path):
    cohort = write_cohort(tmp_path / "cohort", *planted([10, 10], genes=60)[:2])
    options = cohort, "--state", tmp_path / "state"
    oncodrift("train", *options)
    oncodrift("explain", *options, "--out", tmp_path)
    assert len((tmp_path / "matches.csv").read_text().splitlines()) == 1 + 20 * 2
    assert "proximity is the class's probability" in (tmp_path / "report.html").read_text()
