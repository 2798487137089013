"""What a model file holds. Every later release reads these types as they are.

They are kept apart from the engine's structs, which change freely. ``tests/pretrained`` pins them:
any change needs a new ``FORMAT``, and a reader for the old one.
"""

from typing import Annotated

from msgspec import Meta, Struct

from oncodrift.arrays import Floats, Ints, Values

FORMAT = 1

LEAST_PATIENTS = 5
"""No class's or source's figures in a file rest on fewer."""

MOST_GENES, MOST_CLASSES, MOST_SOURCES = 100_000, 100, 500

Name = Annotated[str, Meta(min_length=1, max_length=1000)]
Text = Annotated[str, Meta(max_length=20_000)]
Count = Annotated[int, Meta(ge=0, le=10**9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Number = Annotated[float, Meta(ge=-1e30, le=1e30)]


class Stored(Struct, frozen=True, kw_only=True, eq=False, forbid_unknown_fields=True):
    """A part of the file. A field that this release does not know could change the calls."""


class About(Stored, frozen=True, kw_only=True):
    """What the model's author says of it. ``platform`` is how its samples were measured."""

    name: Text = ""
    description: Text = ""
    data: Text = ""
    platform: Text = ""
    licence: Text = ""
    caveats: Annotated[tuple[Text, ...], Meta(max_length=100)] = ()


class HeldOut(Stored, frozen=True, kw_only=True):
    """A cross-validation by patient, as counts with a row for each class's labels.

    The columns are the classes, and in ``top`` a last one for samples that had no top class.
    """

    folds: Count
    top: tuple[tuple[Count, ...], ...]
    called: tuple[tuple[Count, ...], ...]


class Card(Stored, frozen=True, kw_only=True):
    """Where the model comes from. ``patients`` is by class, in the model's order.

    ``started_from`` has the hash of the model file that its stream went on from.
    """

    about: About
    patients: tuple[Count, ...]
    held_out: HeldOut | None
    left_out: Annotated[tuple[Text, ...], Meta(max_length=100)]
    started_from: Text | None
    oncodrift: Name


class Population(Stored, frozen=True, kw_only=True):
    """The factor model, in normal scores of ranks. Nothing is known of the ``unknown`` genes.

    ``subtypes`` (classes by genes) and ``factors`` are deviations from ``centre`` in units of
    ``spread``. ``sizes`` are the classes' numbers of samples.
    """

    sizes: Ints
    unknown: Ints
    centre: Values
    spread: Values
    subtypes: Values
    factors: Values


class Linear(Stored, frozen=True, kw_only=True, tag_field="kind", tag="linear"):
    """The mean of each member's softmax of ``weights @ (values[genes] - centre) + intercepts``.

    It reads corrected scores, unless it has ``raw_genes``: then it reads so many raw values, or
    with ``ranks`` their normal scores.
    """

    raw_genes: Count | None
    ranks: bool
    genes: Ints
    centre: Values
    weights: Values
    intercepts: Values


class Covariate(Stored, frozen=True, kw_only=True):
    """A number or a category's ``level``, centred, scaled and held within limits."""

    name: Name
    level: Text | None
    centre: Number
    spread: Annotated[float, Meta(gt=0)]
    limits: tuple[float, float]


class Centroids(Stored, frozen=True, kw_only=True, tag_field="kind", tag="centroids"):
    """Nearest centroids on the ``panel`` among ``genes``, after median-of-ratios normalisation."""

    raw_genes: Count
    genes: Ints
    linear: bool
    quantiles: Floats
    reference: Values
    panel: Ints
    centres: Values
    spreads: Values
    centroids: Floats
    intercepts: Floats
    slope: Number
    sharpness: Number
    covariates: Annotated[tuple[Covariate, ...], Meta(max_length=1000)]
    covariate_weights: Floats


class Confidence(Stored, frozen=True, kw_only=True):
    """The temperature scaling, with ``priors`` in proportion to each class's frequency.

    ``recent`` counts recent calls by their confidence, from 0% to 100%. They set the threshold.
    """

    level: Annotated[float, Meta(ge=0.5, lt=1)]
    power: Annotated[float, Meta(ge=1e-3, le=1e3)]
    wrong_share: Share
    priors: Floats
    recent: Annotated[
        tuple[Annotated[int, Meta(ge=0, le=10_000)], ...], Meta(min_length=101, max_length=101)
    ]


class Fit(Stored, frozen=True, kw_only=True):
    """Each class's mean of two measures of misfit, and the weights that make one z-score.

    They are the shortfall of its markers, and the log of the relevant genes' residual over all.
    """

    means: Floats
    weights: Floats


class Source(Stored, frozen=True, kw_only=True):
    """One platform of a source, whose scores are corrected to ``scores * gain + offset``.

    Without those it needs no correction. ``usual`` are its shares of genes detected and positive.
    """

    name: Text
    units: Name | None
    genes: Count
    profiles: Count
    mismatch: Number
    usual: tuple[Share, Share] | None
    gain: Values | None
    offset: Values | None
    uncertainty: Floats | None
    noise: Annotated[float, Meta(ge=0, le=1e6)]


class Contents(Stored, frozen=True, kw_only=True):
    """A whole model. ``absent`` has the classes that a source's scheme lacks.

    Beyond ``mixture_limit``, a profile's signs of a second subtype flag it as a mixture.
    """

    card: Card
    version: Count
    units: Name | None
    classes: Annotated[tuple[Name, ...], Meta(min_length=2, max_length=MOST_CLASSES)]
    absent: dict[Text, tuple[Name, ...]]
    tests_for_noise: bool
    confidence: Confidence
    fit: Fit | None
    mixture_limit: Number | None
    sources: Annotated[tuple[Source, ...], Meta(min_length=1, max_length=MOST_SOURCES)]
    classifier: Linear | Centroids
    population: Population
    genes: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=MOST_GENES)]
