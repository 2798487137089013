"""Each incident in words: who is affected, why, and what to do next."""

from typing import NamedTuple

from oncodrift.monitoring.incidents import Incident
from oncodrift.phrases import some

REMEDIES: dict[str | None, str] = {
    "untrained": "Send labelled samples, or start from a reference: oncodrift train.",
    "few_genes": (
        "Check this source's gene ids with oncodrift inspect. Probes and transcripts need a gene "
        "map. Until then, its labels teach nothing."
    ),
    "failed_library": (
        "Check this source's RNA quality and sequencing depth, and run the samples again. Until "
        "then, its labels teach nothing."
    ),
    "noise": (
        "Check that this source's values are in the order of its gene ids. Until then, its labels "
        "teach nothing."
    ),
    "unlike": "Check this source's tissue and units. If they are right, send about 20 labels.",
    "centred_model": (
        "Send this source's values centred by gene, as the model's were, or send labels for them."
    ),
    "few_labels": "Send more labelled samples of each subtype.",
    "telling_genes": "Send all the genes that this source measures, or use a wider assay.",
    "unsettled_source": "Send more of this source's samples, best with their labels.",
    "may_be_new": "Review these samples, and label them: they may be of a subtype never learned.",
    "in_group": "Look at their group: name it if it is a subtype, and dismiss it if it is not.",
    "mixture": "Check this source for contamination, pooled libraries and low tumour content.",
    "method": "Review these samples, and send their labels.",
    "two_fit": "Label the samples at the top of the review list: they teach the most.",
}
"""The next step for each cause of a refusal, by the codes of ``engine.status.Cause``."""

ANY_REMEDY = "Check this source's platform and units, and send labels for some of its samples."


class Account(NamedTuple):
    """What is wrong, the evidence and the next step, each as a sentence or a title."""

    title: str
    cause: str
    remedy: str


def source_name(source: str | None) -> str:
    return some([source]) if source else "the unnamed source"


def remedy_for(cause: str | None) -> str:
    return REMEDIES.get(cause, ANY_REMEDY)


def account_of(incident: Incident, *, frozen: bool = False) -> Account:
    """An incident as it stands, or as it stood before it ended."""
    who, since = source_name(incident.source), f"sample {incident.began:,}"
    failed = f"{incident.failed} of the last {incident.judged}"
    match incident.kind:
        case "drift":
            return _drift(incident, frozen=frozen)
        case "inaccurate":
            return Account(
                "The calls are no better than guessing",
                f"The most probable subtype was wrong for {failed} labelled samples.",
                "Do not rely on the calls. Check that the labels fit their samples"
                + (", and serve without --frozen so that the model learns." if frozen else "."),
            )
        case "labels":
            others = incident.usual
            return Account(
                f"The labels from {who} contradict its calls",
                f"Its labels disagreed with {failed} called samples."
                + ("" if others is None else f" Elsewhere {others:.0%} agree."),
                f"Ask {who} to check its sample sheet for swapped or shifted rows, and to correct "
                "the labels. If they are right, its assay or its use of the subtypes differs.",
            )
        case "no_calls":
            share = "No" if incident.failed == incident.judged else "Too often, no"
            return Account(
                f"{share} call for the samples from {who}",
                f"Of its samples, {failed} got no call. The commonest reason: {incident.reason}.",
                remedy_for(incident.cause),
            )
        case "shift":
            return Account(
                f"The profiles from {who} shifted around {since}",
                "They all moved the same way, whatever their subtypes.",
                f"Ask {who} about a new kit, instrument or pipeline version, and review its calls "
                f"from {since} to {incident.noticed:,}.",
            )
        case "unsure":
            return Account(
                "Confidence has fallen, and labels are late",
                f"Going by its own confidence, the model is right on {incident.lowest:.0%} of "
                f"recent samples. On the last labelled ones it was right on {incident.usual:.0%}.",
                "Send labels for some of the latest samples.",
            )


def _drift(drift: Incident, *, frozen: bool) -> Account:
    cause = "Accuracy has not fallen."
    if drift.grave and drift.judged:
        level = "" if drift.usual is None else f", down from {drift.usual:.0%}"
        cause = f"Accuracy fell to {drift.lowest:.0%}{level}."
        if drift.regained is not None:
            cause += f" By sample {drift.ended:,} it was {drift.regained:.0%}."
        elif (now := 1 - drift.failed / drift.judged) > (drift.lowest or 0) + 0.01:
            cause += f" It is {now:.0%} on the last {drift.judged} labelled samples."
    remedy = (
        f"Review the calls from sample {drift.began:,} on, and check whether the protocol, the "
        "pipeline or the definition of a subtype has changed. "
    )
    remedy += (
        "The model is frozen and cannot adapt: serve without --frozen."
        if frozen
        else "Keep sending labels: the model learns from them."
    )
    title = f"Drifting: something changed around sample {drift.began:,}"
    return Account(title, f"{cause} {changed_genes(drift.gained, drift.lost)}".strip(), remedy)


def changed_genes(gained: list[str], lost: list[str]) -> str:
    sides = (("now", gained), ("no longer", lost))
    told = [f"Genes that {when} mark a subtype: {some(genes)}." for when, genes in sides if genes]
    return " ".join(told).replace(", ....", " and others.")


def ending_of(incident: Incident) -> str:
    """How an incident ended, as a title."""
    who, change = source_name(incident.source), f"the change around sample {incident.began:,}"
    if incident.ending == "lapsed":
        return f"Nothing more has come from {who}"
    if incident.ending == "corrected":
        return "Recovered: the labels were corrected"
    if incident.ending == "settled":
        return f"Accuracy has settled at a lower level since {change}"
    return {
        "drift": f"Recovered from {change}",
        "inaccurate": "Recovered: the calls are better than guessing",
        "labels": f"Recovered: the labels from {who} agree with its calls again",
        "no_calls": f"Recovered: the samples from {who} get calls again",
        "shift": f"Recovered: the profiles from {who} are steady again",
        "unsure": "Recovered: confidence is no longer in doubt",
    }[incident.kind]
