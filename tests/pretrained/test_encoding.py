"""A damaged, oversized, inconsistent or newer model file is refused, with its cause."""

import gzip
import hashlib
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import oncodrift
from oncodrift import InputError
from oncodrift.pretrained.encoding import MOST_BYTES, MOST_JSON_BYTES, decode, encode
from oncodrift.pretrained.model_file import ModelFile


@pytest.fixture(scope="module")
def data(trained):
    return trained[1].read_bytes()


def sealed(text, arrays=b""):
    body = text + b"\n" + arrays
    return b"oncodrift model 1\n" + hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def parts(data):
    text, arrays = data.split(b"\n", 3)[2:]
    return json.loads(text), arrays


def test_reading_and_writing_give_back_the_bytes(data):
    assert encode(decode(data, "it")) == data


@given(place=st.integers(0, 10**9), bit=st.integers(0, 7), cut=st.booleans())
def test_any_flipped_bit_or_lost_end_is_refused(data, place, bit, cut):
    damaged = bytearray(data[: place % len(data)] if cut else data)
    if not cut:
        damaged[place % len(data)] ^= 1 << bit
    with pytest.raises(InputError, match=r"damaged|not a model file|upgrade"):
        decode(bytes(damaged), "it")


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"format 2, .* upgrade oncodrift"):
        decode(b"oncodrift model 2\nanything", "it")


def test_archives_and_pickles_are_not_opened(data, tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model", bytes(10**7))
    (tmp_path / "gzip").write_bytes(gzip.compress(data))
    (tmp_path / "pickle").write_bytes(pickle.dumps({"classes": 3}))
    (tmp_path / "empty").touch()
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match="is not a model file"):
            oncodrift.load(file)


def test_an_oversized_file_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.write(b"oncodrift model 1\n")
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 256 MB"):
        oncodrift.load(tmp_path / "huge")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b" " * MOST_JSON_BYTES, "does not end within 8 MB"),
        (b'{"fit": {"means": ' + b"[" * 100_000, "not a valid model"),
        (b'{"fit": {"means": {"type": "float64", "shape": [1000000, 1000000]}}}', "larger than"),
        (b'{"fit": {"means": {"type": "object", "shape": [1]}}}', "object"),
        (b'{"units": "\xff"}', "not a valid model"),
        (b'{"surprise\\u001b[2J": 1}', r"unknown field `surprise\\x1b"),
    ],
    ids=range(6),
)
def test_a_right_checksum_does_not_excuse_the_contents(text, cause):
    with pytest.raises(InputError, match=cause):
        decode(sealed(text), "it")


@pytest.mark.parametrize(
    ("part", "name", "change", "cause"),
    [
        (None, "genes", lambda genes: genes[1:], "its centres are"),
        (None, "genes", lambda genes: genes[:1] + genes[:-1], "a gene is listed twice"),
        (None, "classes", lambda names: (*names[:2], names[0].upper()), "a class is listed twice"),
        ("population", "spread", np.zeros_like, "its spreads are not all"),
        ("population", "subtypes", lambda means: means * np.nan, "class means are not all"),
        ("population", "sizes", lambda sizes: sizes * 1.0, "sizes are float64"),
        ("classifier", "genes", lambda genes: genes + 1, "genes are not all"),
        ("classifier", "weights", lambda weights: weights[:0], "its weights are"),
        ("confidence", "level", lambda _: 1.5, "level"),
        ("card", "patients", lambda counts: counts[1:], "patients of each class"),
    ],
)
def test_parts_that_disagree_are_refused(data, part, name, change, cause):
    contents = decode(data, "it")
    owner = getattr(contents, part) if part else contents
    wrong = replace(owner, **{name: change(getattr(owner, name))})
    with pytest.raises(InputError, match=cause):
        decode(encode(replace(contents, **{part: wrong}) if part else wrong), "it")


def test_whatever_one_value_becomes_the_file_is_refused_or_works(data, synthetic):
    document, arrays = parts(data)

    def places(node):
        keys = node if isinstance(node, dict) else range(min(len(node), 2))
        for key in keys:
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    accepted = 0
    for node, key in list(places(document)):
        kept = node[key]
        for node[key] in (None, 0, -1, 10**9, 1e29, "", [], {}):
            try:
                file = ModelFile(sealed(json.dumps(document).encode(), arrays), "it")
            except InputError:
                continue
            model, accepted = oncodrift.TrainedModel(file.model, file=file), accepted + 1
            assert "SHA-256" in str(model.card)
            assert len(model.report(synthetic[:1])._answers[0].probabilities) == 3
        node[key] = kept
    assert accepted > 20
