"""Small synthetic streams, and the undisturbed replay that a state is checked against."""

import csv
import functools
import io

from oncodrift.profiles.synthetic import simulate
from oncodrift.store.entries import Called, FollowedUp, Labelled, Started
from oncodrift.store.folder import Folder
from oncodrift.store.packing import to_bytes
from oncodrift.store.queries import reading
from oncodrift.stream.configuring import configure
from oncodrift.stream.messages import Arrival, LabelMessage, OutcomeMessage
from oncodrift.stream.replay import in_order, messages_of
from oncodrift.stream.state import open_learner

SETTINGS = {"window": 20}


@functools.cache
def cohort(samples=60, genes=80, seed=0):
    return simulate(samples, genes, 3, seed=seed).cohort


def messages(label_delay=0, **shape):
    return list(messages_of(in_order([cohort(**shape)]), label_delay))


def profile(row, **fields):
    """A sample as a lab would send it."""
    sample = cohort().samples[row]
    genes = dict(zip(cohort().genes, cohort().values[row].tolist(), strict=True))
    return {"sample_id": sample.sample_id, "source": sample.source, "genes": genes} | fields


def labelled(row):
    return profile(row, label=cohort().samples[row].label)


def save(folder, data=None, rows=None, **columns):
    """A cohort's folder. ``columns`` replace or add to those of the sample sheet."""
    data = data or cohort()
    rows = list(rows or range(len(data.samples)))
    folder.mkdir(parents=True)
    names = ("sample_id", "source", "label", "time", "event")
    sheet = {name: [getattr(data.samples[row], name) for row in rows] for name in names} | columns
    with (folder / "samples.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(sheet), *zip(*sheet.values(), strict=True)])
    with (folder / "expression.csv").open("w", newline="") as file:
        lines = zip(sheet["sample_id"], data.values[rows].tolist(), strict=True)
        csv.writer(file).writerows([["sample_id", *data.genes], *([n, *v] for n, v in lines)])
    return folder


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def start(learner, given=SETTINGS, genes=(), **options):
    with learner.transaction():
        configure(learner, given, genes, **options)


def feed(learner, stream):
    with learner.transaction():
        return [learner.take(message) for message in stream]


def same_model(one, other):
    return to_bytes(one) == to_bytes(other)


def journalled(path):
    """A state's settings, and its messages in the order in which it took them."""
    stream = []
    with reading(Folder(path)) as journal:
        for logged in journal.entries():
            match entry := logged.entry:
                case Started():
                    started = entry
                case Called():
                    stream.append(
                        Arrival(entry.sample_id, entry.details, *journal.sent(logged.seq))
                    )
                case Labelled() if entry.effect != "joined":
                    stream.append(LabelMessage(entry.sample_id, entry.label, entry.revision))
                case FollowedUp() if entry.effect != "joined":
                    stream.append(OutcomeMessage(entry.sample_id, entry.time, entry.event))
    return started, stream


def undisturbed(started, stream):
    """The answers to the profiles and the final model, from a learner that never stops."""
    with open_learner(None) as learner:
        learner.enter(started)
        answers = feed(learner, stream)
        calls = [a for a, m in zip(answers, stream, strict=True) if isinstance(m, Arrival)]
        return calls, learner.engine.model
