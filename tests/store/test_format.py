"""The stored format, field by field.

A state that a release wrote must open in every later one. So a field below may never be renamed,
removed or retyped without a migration, and one that is added needs a default (marked by "?").
"""

import ast
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from msgspec import inspect

import oncodrift
from oncodrift.engine.records import Call, Record
from oncodrift.engine.status import Cause
from oncodrift.evaluation.progressive import Guesses
from oncodrift.store import entries
from oncodrift.store.issued import IssuedCall, SampleRow
from oncodrift.store.packing import STAMPED
from oncodrift.store.reasons import BITS
from oncodrift.survival.model import Risk

STORED = {
    "start": ("genes:[str] settings:{any} pretrained?:bytes|none"),
    "settings": ("settings:{any} frozen:bool genes?:[str]"),
    "reference": ("begins:bool"),
    "rollback": ("version:int|none at?:int"),
    "forget": ("version:int position?:int"),
    "relearn": "",
    "gate": "cohort:[int]",
    "group": "group:int positions:[int] name?:str|none picked?:[int]",
    "Details": (
        "source:str patient_id?:str|none run?:str|none date?:date|none covariates?:{float|str} "
        "units?:str|none control?:str|none"
    ),
    "profile": ("sample_id:str details:Details"),
    "label": (
        "sample_id:str label:str|none revision:int effect:literal previous:str|none "
        "source?:str|none doubtful?:bool"
    ),
    "outcome": ("sample_id:str time:float event:bool revision:int effect:literal source?:str|none"),
    "review": (
        "sample_id:str action:literal reviewer:str note:str label:str|none settled:[literal] "
        "after:int digest:str"
    ),
    "call": (
        "position:int reference:bool cause?:str|none model_version:int top:str|none "
        "confidence:float|none status:literal reason:str|none coverage:float "
        "probabilities:{float} distance:float|none audit?:bool flags?:[str] group?:int|none "
        "majority_class:str|none previous_label:str|none knowledge_base:str|none "
        "during_alarm:bool risk:float|none risk_group:str|none risk_reason:str|none "
        "survival:{float} clinical_risk:float|none combined_risk:float|none "
        "known_until:float|none"
    ),
    "sample": (
        "sample_id:str profile:(int,Details,call)|none labelled:label|none outcome:outcome|none "
        "flags?:[Flagged] sought?:literal|none copy_of?:str|none redundant?:bool "
        "comparison?:ControlResult|none locked?:bool "
        "reviewed?:review|none labelled_beforehand?:bool new_class?:bool model_hash?:str|none"
    ),
    "Flagged": "flag:literal reason:str raised:int other?:str|none",
    "ControlResult": (
        "outcome:literal reason:str cause?:literal|none earlier_runs?:int distance?:float|none "
        "z?:float|none limit?:float|none"
    ),
    "StoredEvent": ("id:int kind:literal position:int evidence:{any}"),
    "Rejection": (
        "received:datetime via:str cause:str sample_id?:str|none partition?:int|none "
        "offset?:int|none"
    ),
    "Version": ("version:int seq:int created:datetime samples:int labels:int classes:[str]"),
}
ROOTS = (
    *get_args(entries.Entry),
    SampleRow,
    entries.StoredEvent,
    entries.Rejection,
    entries.Version,
)


def spell(kind, found):
    """A type in a few letters. The structs that it leads to are added to ``found``."""
    match kind:
        case inspect.StructType(cls, fields, _, tag):
            name = tag or cls.__name__
            assert cls.__module__.startswith("oncodrift.store."), f"{cls} is not the store's own"
            found[name] = " ".join(
                f"{f.encode_name}{'' if f.required else '?'}:{spell(f.type, found)}" for f in fields
            )
            return name
        case inspect.UnionType(types):
            return "|".join(spell(each, found) for each in types)
        case inspect.TupleType(types):
            return f"({','.join(spell(each, found) for each in types)})"
        case inspect.VarTupleType(item):
            return f"[{spell(item, found)}]"
        case inspect.DictType(_, value):
            return f"{{{spell(value, found)}}}"
    return type(kind).__name__.removesuffix("Type").lower()


def test_the_stored_types_are_as_they_were_promised():
    found = {}
    for root in ROOTS:
        spell(inspect.type_info(root), found)
    assert found == STORED


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (entries.Effect, "recorded waiting joined corrected confirmed unchanged superseded"),
        (IssuedCall.__annotations__["status"], "called ambiguous unclassified untrained"),
        (Cause, "untrained few_genes failed_library noise unlike centred_model few_labels"),
        (Cause, "telling_genes unsettled_source may_be_new method two_fit none_fits"),
        (entries.EventKind, "new_genes feature_drift source_shift accuracy_drop new_class"),
        (entries.EventKind, "new_group"),
        (Cause, "in_group mixture"),
    ],
)
def test_no_stored_word_is_given_up(kind, words):
    assert set(get_args(kind)) >= set(words.split())


def test_each_mark_keeps_its_bit():
    marks = (
        "reviewed unlabelled not_called audit new_class mixture disputed doubtful "
        "patient_discordant sex_mismatch duplicate control_failed"
    )
    assert {mark: 2**bit for bit, mark in enumerate(marks.split())} == BITS


def test_every_field_of_a_record_comes_back_from_the_journal():
    def filled(struct, **given):
        names = [name for name in struct.__struct_fields__ if name not in given]
        return struct(**{name: f"{struct.__name__}.{name}" for name in names}, **given)

    call = filled(Call)
    told = {"risk": call.risk, "group": call.risk_group, "reason": call.risk_reason}
    risk = filled(Risk, survival=call.survival, **told)
    record = filled(Record, call=call, guesses=filled(Guesses), risk=risk)
    assert msgspec.to_builtins(IssuedCall.of(record).record()) == msgspec.to_builtins(record)


def test_the_stamp_covers_every_module_that_the_engine_imports():
    package = Path(oncodrift.__file__).parent
    stamped = {file for pattern in STAMPED for file in package.glob(pattern)}
    reached, waiting = set(), [package / "engine/fddes.py", package / "pretrained/model_file.py"]
    while waiting:
        reached.add(file := waiting.pop())
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("oncodrift"):
                base = package.joinpath(*node.module.split(".")[1:])
                named = [base / f"{alias.name}.py" for alias in node.names]
                found = [base.with_suffix(".py"), base / "__init__.py", *named]
                waiting += [each for each in found if each.is_file() and each not in reached]
    assert len(reached) > 20
    assert {file.name for file in reached - stamped} <= {"errors.py", "phrases.py", "lazy.py"}
