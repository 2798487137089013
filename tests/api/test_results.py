"""Python gives what the commands give, as DataFrames, and shows it in a notebook."""

import io
import json

import pandas as pd
import pytest
from sklearn import metrics

import oncodrift as api
from tests.browser import browser, page  # noqa: F401


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("synthetic") / "cohort"
    api.simulate(samples=70, genes=80, classes=3, out=out)
    return out


@pytest.fixture(scope="module")
def replayed(folder):
    return api.replay(folder, label_delay=3, window=20)


def assert_same(frame, file):
    """The table is that of the CSV, which cannot tell an empty text from none."""
    ours = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(ours, pd.read_csv(file), check_dtype=False)


def test_classify_gives_the_calls_of_the_command(oncodrift, folder, tmp_path):
    oncodrift("train", folder, "--state", tmp_path / "state")
    printed = oncodrift("classify", folder, "--state", tmp_path / "state", "--genes", 2).out
    for model in (api.load(tmp_path / "state"), api.train(folder)):
        calls = model.classify(folder, genes=2)
        assert_same(calls, io.StringIO(printed))
        assert calls["risk"].dtype == float


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_classify_scores_its_labels_as_scikit_learn_does(oncodrift, cohort, tmp_path):
    model, new = api.train(cohort[:40], state=tmp_path / "state"), cohort[40:]
    labels = [None, "novel", "subtype-1", "subtype-1", *new.labels[4:]]
    new.to_frame().assign(label=labels).to_csv(file := tmp_path / "new.csv")
    calls = model.classify(file)[1:]
    called = calls[calls["status"] == "called"]
    accuracy = metrics.accuracy_score(calls["label"], calls["top"])
    balanced = metrics.balanced_accuracy_score(calls["label"], calls["top"])
    assert oncodrift("classify", file, "--state", tmp_path / "state").err.splitlines()[-1] == (
        f"Against 29 labels: accuracy {accuracy:.3f}, balanced {balanced:.3f}; "
        f"{len(called) / 29:.1%} called, {(called['top'] == called['label']).mean():.1%} of them "
        "right. Classes that the model lacks, which count as wrong: 1 (novel)."
    )
    new.to_frame().to_csv(file)
    assert oncodrift("classify", file, "--state", tmp_path / "state").err.count("Against") == 0


def test_replay_gives_the_files_of_the_command(oncodrift, folder, replayed, tmp_path):
    oncodrift("replay", folder, "--out", tmp_path, "--label-delay", 3, "--window", 20)
    assert_same(replayed.predictions, tmp_path / "predictions.csv")
    assert replayed.summary == json.loads((tmp_path / "summary.json").read_text())
    events = list(map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()))
    assert replayed.events["kind"].tolist() == [event["kind"] for event in events]
    assert replayed.scores.loc["oncodrift", "mcc"] == replayed.summary.metrics.mcc
    assert replayed.to_html() == (tmp_path / "report.html").read_text()


def test_the_tables_of_each_analysis_are_its_files(cohort, tmp_path):
    centroids = api.train(cohort[:50], kb="centroid")
    sets = {"first": cohort.genes[:30]}
    tables = {
        api.explain(cohort[50:], centroids): ["matches"],
        centroids.report(cohort[50:]): ["predictions"],
        api.evaluate_survival(cohort, cohort.genes[:5], permutations=19): ["risks", "genes"],
        api.find_markers(cohort, control="subtype-1", gene_sets=sets): [
            *("differential", "enhanced", "control", "genes", "overlaps", "enrichment")
        ],
    }
    for result, names in tables.items():
        assert result.write(tmp_path) == tmp_path / "report.html"
        assert len(repr(result)) < 120
        for name in names:
            assert_same(getattr(result, name), tmp_path / f"{name}.csv")


def test_an_evaluation_takes_estimators_and_its_tables_agree(cohort):
    models = {"few genes": api.RanBALL(genes=10, members=2), "centroid": api.Centroid()}
    steps = []
    result = api.evaluate(
        cohort[:50], models=models, test=cohort[50:], progress=lambda *step: steps.append(step)
    )
    assert steps == [(0, 2), (1, 2), (2, 2)]
    assert list(result.scores.index) == list(models)
    for name, calls in result.predictions.groupby("model"):
        accuracy = metrics.accuracy_score(calls["label"], calls["top"])
        assert result.scores.loc[name, "accuracy"] == pytest.approx(accuracy)
        counts = metrics.confusion_matrix(calls["label"], calls["top"])
        assert (result.confusion.loc[name].to_numpy() == counts).all()
        recalls = metrics.recall_score(calls["label"], calls["top"], average=None)
        assert result.class_scores.loc[name, "sensitivity"].tolist() == pytest.approx(recalls)


def test_reprs_are_short(cohort, model, replayed):
    assert max(len(repr(shown)) for shown in (cohort, model, replayed)) < 120
    assert len(repr(replayed.summary)) < 700


def test_charts_are_plotly_figures_with_the_reports_data(replayed):
    confusion = replayed.charts["Confusion matrix"]
    assert len(confusion.data[0].z) == len(replayed.summary.classes)
    assert confusion.layout.title.text == "Confusion matrix"
    assert len(replayed.charts) == replayed.to_html().count('{"type":"chart"')


def test_a_result_draws_its_charts_in_a_notebook_and_labels_stay_text(cohort, page):  # noqa: F811
    odd = '"></iframe><img src=x onerror="top.hit=1">'
    labels = cohort.labels.replace("subtype-1", odd)
    page.home = "data:"
    page.set_content(f"<h1>Notebook</h1>{api.replay(cohort[:30], labels[:30])._repr_html_()}")
    report = page.frame_locator("iframe")
    report.locator(".plot svg").first.wait_for()
    assert report.get_by_text(odd).count() > 0
    assert page.locator("img").count() == report.locator("img[src=x]").count() == 0
    report.locator("#contents a").last.click()
    assert report.locator("section").count() > 3


def test_a_withheld_risk_is_explained(cohort, model, caplog):
    assert model.classify(cohort[50:])["risk"].notna().all()
    assert "No risk" not in caplog.text
    calls = model.classify(cohort[50:], source="another lab")
    assert calls["risk"].isna().all()
    assert f"No risk for 20 samples: {calls['risk_reason'][0]}" in caplog.text
