import codecs
import gzip
import json
import tracemalloc

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.errors import InputError
from oncodrift.stream.decoding import JSON, KINDS, MSGPACK, Decoder, split_batch
from oncodrift.stream.decoding_errors import EXPECTED
from oncodrift.stream.messages import ClassifyRequest
from oncodrift.stream.refusals import TooLarge

PROFILE = {"sample_id": "S", "genes": {"A": 1.5, "B": None}}
TEXT = json.dumps(PROFILE).encode()


def decode(body, kind="profiles", media=JSON):
    return Decoder(lambda _: None).message(kind, body, media)


def cause(body, **options):
    with pytest.raises(InputError) as refusal:
        decode(body, **options)
    return str(refusal.value)


@given(st.dictionaries(st.text(max_size=4), st.none() | st.floats(-1e30, 1e30), max_size=5))
def test_json_and_messagepack_give_the_genes_that_were_sent(genes):
    message = {"sample_id": "S", "genes": genes | {"measured": 1}}
    expected = np.array(list(message["genes"].values()), np.float64).astype(np.float32)
    for body, media in (
        (json.dumps(message).encode(), JSON),
        (msgspec.msgpack.encode(message), MSGPACK),
    ):
        arrival = decode(body, media=media)
        assert arrival.ids == tuple(message["genes"])
        assert np.array_equal(arrival.values, expected, equal_nan=True)


def test_a_byte_order_mark_is_accepted():
    assert decode(codecs.BOM_UTF8 + TEXT).ids == ("A", "B")
    assert [decode(p).ids for p in split_batch(codecs.BOM_UTF8 + b" [%s]" % TEXT, JSON)] == [
        ("A", "B")
    ]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"\0\0\0\0\x07" + TEXT, "Schema Registry"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (TEXT.decode().encode("utf-16-le"), "UTF-16"),
        (gzip.compress(TEXT, mtime=0), "gzip"),
        (msgspec.msgpack.encode(PROFILE), "content-type application/msgpack"),
        (b"", "is empty"),
        (TEXT.replace(b"null", b"NaN"), "send null"),
        (TEXT.replace(b'"', b"'"), "not valid JSON"),
        (TEXT[:-3], "not valid JSON"),
        (TEXT.replace(b"S", b"\xe9"), "UTF-8"),
        (b"7", "must be an object"),
        (b'{"genes": {"A": 1}}', "the field sample_id is missing"),
        (b'{"sample_id": 7}', "the field sample_id must be text"),
        (TEXT.replace(b"1.5", b'"high"'), "to a number or null"),
    ],
)
def test_a_refusal_names_the_real_cause(body, named):
    assert named in cause(body)
    assert ("NaN" in cause(body)) == (b"NaN" in body)


def test_every_field_has_words_for_what_it_must_be():
    kinds = *KINDS.values(), ClassifyRequest
    assert {field for kind in kinds for field in kind.__struct_fields__} == set(EXPECTED)


@pytest.mark.parametrize("value", [b"123456.5e300", b'"123456.5"', b"123456.5x", b"[123456.5]"])
@pytest.mark.parametrize("field", [b'"genes": {"A": %s}', b'"units": %s'])
def test_a_refusal_never_quotes_a_value(field, value):
    assert "23456" not in cause(b'{"sample_id": "S", %s}' % (field % value))


@pytest.mark.parametrize("item", [b"1", b"{}"])
def test_a_batch_of_millions_is_refused_without_being_listed(item):
    body = b"[%s]" % b",".join([item] * 2_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match="1000 messages"):
            split_batch(body, JSON)
        assert tracemalloc.get_traced_memory()[1] < len(body)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("codec", "media"), [(msgspec.json, JSON), (msgspec.msgpack, MSGPACK)])
def test_a_large_batch_at_the_limit_is_split(codec, media):
    assert len(split_batch(codec.encode([PROFILE | {"note": "x" * 2000}] * 1000), media)) == 1000
