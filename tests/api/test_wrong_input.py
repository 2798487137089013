"""Wrong input to any function is an InputError, and leaves nothing behind."""

import inspect
import traceback

import pytest

import oncodrift
from oncodrift import InputError

NONSENSE = (object(), -1.5, [[None]], {1: object()})


@pytest.fixture(scope="module")
def state(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "state"
    oncodrift.train(cohort[:30], state=folder, kb="centroid")
    return folder


@pytest.fixture
def calls(cohort, model, state, tmp_path, monkeypatch):
    """Each function, with the arguments of a call that would work and write in an empty folder."""
    monkeypatch.chdir(tmp_path)
    small = cohort[:20]
    decisions = small.labels.to_frame().assign(action="confirm", reviewer="AB")
    return {
        oncodrift.read_cohort: {"data": small},
        oncodrift.inspect: {"data": small},
        oncodrift.simulate: {"samples": 10, "genes": 20, "out": "cohort"},
        oncodrift.train: {"data": small, "state": "state"},
        oncodrift.replay: {"data": small, "state": "state"},
        oncodrift.load: {"state": state},
        model.classify: {"data": small},
        model.report: {"data": small},
        model.report(small).write: {"out": "out"},
        oncodrift.explain: {"data": small, "models": state},
        oncodrift.export: {"file": "ours.oncodrift", "state": state},
        oncodrift.models: {},
        oncodrift.validate: {"data": cohort[30:40], "model": state},
        oncodrift.evaluate: {"data": small},
        oncodrift.find_markers: {"data": small},
        oncodrift.evaluate_survival: {"data": small, "genes": small.genes[:2]},
        oncodrift.backup: {"state": state, "file": "backup.zip"},
        oncodrift.restore: {"file": state / "state.json", "state": "state"},
        oncodrift.review: {"state": state},
        oncodrift.record_reviews: {"state": state, "decisions": decisions},
        oncodrift.list_groups: {"state": state},
        oncodrift.name_group: {"state": state, "group": 1, "name": "Novel"},
        oncodrift.dismiss_group: {"state": state, "group": 1},
        oncodrift.versions: {"state": state},
        oncodrift.rollback: {"state": state, "version": "latest"},
        oncodrift.forget: {"state": state, "sample_ids": "SYN000001"},
    }


def test_nonsense_for_any_argument_is_refused_and_changes_nothing(calls, state, tmp_path):
    public = (getattr(oncodrift, name) for name in oncodrift.__all__)
    assert set(filter(inspect.isfunction, public)) <= set(calls)
    journal = (state / "journal.sqlite").read_bytes()
    accepted = []
    for function, good in calls.items():
        names = set(inspect.signature(function).parameters)
        if "options" in names:
            names = names - {"options"} | {"source", "samples", "labels", "units", "colour"}
        if function in (oncodrift.train, oncodrift.replay):
            names |= {"kb", "panel", "gene_list", "classes", "level", "risk", "seed", "absent"}
        for name in sorted(names):
            for wrong in NONSENSE:
                try:
                    function(**good | {name: wrong})
                except InputError:
                    continue
                accepted.append((function.__name__, name, wrong))
    assert accepted == []
    assert list(tmp_path.iterdir()) == []
    assert (state / "journal.sqlite").read_bytes() == journal


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"labels": ["one"] * 20}, "at least two classes"),
        ({"classes": ["subtype-1"]}, "not one of the classes"),
        ({"kb": "panel"}, "needs a panel"),
        ({"panel": "pam50"}, "no gene of the panel"),
        ({"gene_list": "absent.txt"}, "absent.txt"),
        ({"lable_column": "kind"}, "did you mean 'label_column'"),
        ({"model": "centroid"}, "did you mean 'kb'"),
    ],
)
def test_a_refused_training_leaves_no_state(cohort, tmp_path, wrong, cause):
    with pytest.raises(InputError, match=cause):
        oncodrift.train(cohort[:20], state=tmp_path / "state", **wrong)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_backup_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        oncodrift.restore(tmp_path / "absent.zip", tmp_path / "state")
    assert list(tmp_path.iterdir()) == []


def test_a_traceback_gives_the_keywords_of_the_options_that_its_message_names(cohort):
    with pytest.raises(InputError) as refusal:
        oncodrift.train(cohort.to_frame())
    shown = "".join(traceback.format_exception_only(refusal.value))
    assert "In Python, --samples is samples=, --label-column is label_column=." in shown
    assert "In Python" not in str(refusal.value)


def test_a_refusal_quotes_no_expression(cohort):
    with pytest.raises(InputError) as refusal:
        oncodrift.evaluate(cohort, folds=cohort.to_frame())
    assert str(refusal.value).endswith("not a value of type DataFrame")
