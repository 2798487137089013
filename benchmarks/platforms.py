"""A model of one platform on another's samples, with no labels; and on another tissue's.

Usage: python -m benchmarks.platforms SHARED

A name is a cohort, ``cohort:source``, or ``cohort:-source`` for all its other sources.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.streams import (
    Stream,
    called,
    cohort,
    copy_of,
    feed,
    hits,
    print_table,
    share,
    trained,
)
from oncodrift.engine.fddes import Engine
from oncodrift.engine.records import Call
from oncodrift.profiles.panels import PANELS

PAIRS = (
    ("tcga", "scanb"),
    ("scanb", "tcga"),
    ("tcga", "breast_parker"),
    ("crc_cptac", "crc_tcga"),
    ("crc_tcga", "crc_cptac"),
    ("crc_cptac", "crc_nanostring"),
    ("crc_nanostring", "crc_cptac"),
    ("ball_stjude", "allsorts"),
    ("ball_stjude", "ball_gse161501"),
    ("ball_stjude", "ball_ross"),
    ("ball_stjude:mRNA", "ball_stjude:total_RNA"),
    ("aml_3studies:-mile", "aml_3studies:mile"),
    ("golub_armstrong:golub", "golub_armstrong:armstrong"),
    ("golub_armstrong:armstrong", "golub_armstrong:golub"),
    ("breast_3platforms:vdx_u133a", "breast_3platforms:expo_u133plus2"),
)
FURTHER_PAIRS = (
    ("scanb", "breast_parker"),
    ("metabric", "scanb"),
    ("crc_tcga", "crc_nanostring"),
    ("crc_nanostring", "crc_tcga"),
    ("ball_stjude:total_RNA", "ball_stjude:mRNA"),
    ("aml_3studies:-balgobind", "aml_3studies:balgobind"),
    ("breast_3platforms:vdx_u133a", "breast_3platforms:nki_agilent"),
    ("ovarian_15studies:TCGA", "ovarian_15studies:GSE9891"),
)
"""No constant was chosen on these."""

OTHER_TISSUES = {
    "tcga": ("crc_tcga", "crc_cptac", "crc_nanostring", "tcga_6types", "allsorts", "ball_ross"),
    "scanb": ("crc_tcga", "tcga_6types", "allsorts"),
    "crc_cptac": ("scanb", "tcga", "tcga_6types", "allsorts"),
    "crc_nanostring": ("scanb", "tcga_6types", "allsorts"),
    "ball_stjude": ("scanb", "crc_tcga", "tcga_6types"),
    "golub_armstrong:golub": ("scanb", "crc_tcga"),
}
FURTHER_TISSUES = {
    "crc_tcga": ("scanb", "tcga_6types", "ball_gse161501"),
    "aml_3studies:-mile": ("scanb", "crc_cptac"),
    "ball_stjude:mRNA": ("tcga", "crc_cptac"),
    "breast_3platforms:vdx_u133a": ("crc_cptac", "allsorts"),
}
Rows = Iterator[list[object]]


@cache
def part(shared: Path, name: str, genes: tuple[str, ...] | None = None) -> Stream:
    whole, _, source = name.partition(":")
    stream = Stream.of(cohort(shared, whole), genes)
    if not source:
        return stream
    return stream[(stream.sources == source.removeprefix("-")) != source.startswith("-")]


@cache
def reference(shared: Path, name: str) -> Engine:
    return trained(part(shared, name))


def alone_and_streamed(engine: Engine, stream: Stream) -> tuple[list[Call], list[Call]]:
    alone = [engine.model.classify(profile) for profile in stream.profiles()]
    return alone, feed(copy_of(engine), stream, labels=0)


def pairs(shared: Path, names: Sequence[tuple[str, str]], most: int | None = None) -> Rows:
    """Only the samples of classes that the reference has are sent."""
    figures, pooled = [], ([], [])
    for known, new in names:
        engine = reference(shared, known)
        stream = part(shared, new, engine.genes).sent_by("new")
        stream, row = stream[np.isin(stream.labels, engine.classes)].shuffled(0)[:most], []
        for calls, made in zip(alone_and_streamed(engine, stream), pooled, strict=True):
            right, sure = hits(calls, stream), called(calls)
            row += [share(right), share(sure), share(right[sure])]
            made += right[sure].tolist()
        figures.append(row)
        yield [known, new, *row]
    means = np.nanmean(np.array(figures, float), axis=0).tolist()
    means[2], means[5] = map(share, pooled)
    yield ["Mean; right, of all calls", "", *means]


def other_tissues(shared: Path, names: dict[str, tuple[str, ...]], most: int = 100) -> Rows:
    rng = np.random.default_rng(0)
    for known, others in names.items():
        engine, own = reference(shared, known), part(shared, known).shuffled(0)[: most // 2]
        streams = [part(shared, other, engine.genes).shuffled(0)[:most] for other in others]
        noise = rng.normal(own.values.mean(), own.values.std(), own.values.shape)
        junk = [replace(own, values=values) for values in (noise, rng.permuted(own.values, axis=1))]
        row: list[object] = [known]
        for kind in (streams, junk):
            made = [alone_and_streamed(engine, stream.sent_by("new")) for stream in kind]
            counts = np.sum([[called(calls).sum() for calls in both] for both in made], axis=0)
            row += [sum(map(len, kind)), *counts.tolist()]
        yield row


def panels(shared: Path) -> Rows:
    """scanb, cut down to the genes of a published panel, for the tcga model."""
    engine = reference(shared, "tcga")
    whole = part(shared, "scanb", engine.genes).sent_by("new").shuffled(0)
    for name, genes in PANELS.items():
        values = np.where(np.isin(engine.genes, genes), whole.values, np.float32(np.nan))
        row: list[object] = [name, int(np.isfinite(values[0]).sum())]
        for calls in alone_and_streamed(engine, stream := replace(whole, values=values)):
            right, sure = hits(calls, stream), called(calls)
            row += [share(right), share(sure), share(right[sure])]
        yield row


def main(shared: Path) -> None:
    columns = ["Reference", "New samples", "Alone", "called", "right", "Stream", "called", "right"]
    print_table("Accuracy and share called", columns, pairs(shared, PAIRS))
    print_table("Further pairs", columns, pairs(shared, FURTHER_PAIRS))
    print_table("Panels", ["Panel", "Genes", *columns[2:]], panels(shared))
    columns = ["Reference", "Other tissues", "Alone", "Stream", "Junk", "Alone", "Stream"]
    print_table("Samples called", columns, other_tissues(shared, OTHER_TISSUES))
    print_table("Further tissues", columns, other_tissues(shared, FURTHER_TISSUES))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
