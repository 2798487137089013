"""Kill the service and its broker at random, then audit the journal and the topics.

python -m benchmarks.crashes [SHARED] [--kills 50]
"""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx
import msgspec
from threadpoolctl import threadpool_limits

from oncodrift.profiles.reading import read_cohort
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.stream.kafka.producing import produce_all
from oncodrift.stream.messages import Arrival
from oncodrift.stream.replay import in_order, messages_of
from oncodrift.stream.sending import parcels_of
from tests import streams
from tests.services import Broker, Server, read_topic, wait_for

OVER_HTTP = 5
"""One sample in so many goes over HTTP, beside those that go through Kafka."""


class Poster(threading.Thread):
    """An HTTP client that retries until it is answered, and keeps its answers."""

    def __init__(self, url):
        super().__init__(daemon=True)
        self.url, self.parcels, self.answers, self.closed = url, [], [], False

    def run(self):
        with httpx.Client(base_url=self.url) as client:
            while self.parcels or not self.closed:
                time.sleep(0.02)
                try:
                    for parcel in self.parcels[:1]:
                        response = client.post(f"/v1/{parcel.kind}", content=parcel.body)
                        self.answers.append((parcel.kind, response.raise_for_status().json()))
                        del self.parcels[0]
                except httpx.HTTPError:
                    time.sleep(0.1)


def disturb(server, broker, cluster, parcels, kills, broker_every, rng):
    """Each life of the service gets a share of the stream, with a few messages sent twice."""
    poster, share = Poster(server.url), -(-len(parcels) // kills)
    poster.start()
    for life in range(kills):
        part = parcels[life * share : (life + 1) * share]
        part += rng.sample(part, min(3, len(part)))
        poster.parcels += [p for p in part if _over_http(p)]
        if life % 5 == 4:  # While it starts up and recovers.
            time.sleep(rng.uniform(0, 3))
        else:
            before = server.ready().status()["changes"]
        produce_all(cluster, [p for p in part if not _over_http(p)])
        if life % broker_every == 1:
            time.sleep(rng.uniform(0, 0.2))
            broker.kill()
            broker.start().ready()
        elif life % 5 != 4:
            goal = before + rng.randint(0, len(part) // 3)
            wait_for(lambda goal=goal: server.status()["changes"] >= goal, "progress")
        time.sleep(rng.uniform(0, 0.1))
        server.kill()
        server.start()
    poster.closed = True
    poster.join()
    return poster.answers


def _over_http(parcel):
    return sum(parcel.sample_id.encode()) % OVER_HTTP == 0


def _call(answer):
    return {name: value for name, value in answer.items() if name != "label"}


def audit(state, cluster, sent, acknowledged):
    """Each check as (what was found, what should have been)."""
    started, stream = streams.journalled(state)
    calls, model = streams.undisturbed(started, stream)
    expected = [_call(json.loads(msgspec.json.encode(call))) for call in calls]
    by_id = {call["sample_id"]: call for call in expected}
    published = [_call(call) for call in read_topic(cluster, "calls")]
    answered = [_call(answer) for kind, answer in acknowledged if kind == "profiles"]
    with reading(Folder(state)) as journal:
        events, rejected = [event.id for event in journal.events()], journal.rejected()
    held, wanted = Counter(map(_identity, stream)), set(map(_identity, sent))
    return {
        "Messages in the journal exactly once": (sum(held[m] == 1 for m in wanted), len(wanted)),
        "Messages in the journal in all": (len(stream), len(wanted)),
        "Messages rejected, or gaps reported": (rejected, 0),
        "Calls published": (len(published), len(expected)),
        "Published calls equal to an undisturbed replay's, in order": (
            sum(a == b for a, b in zip(published, expected, strict=False)),
            len(expected),
        ),
        "HTTP answers equal to that replay's": (
            sum(call == by_id[call["sample_id"]] for call in answered),
            len(answered),
        ),
        "Events published once, in order": (
            [event["id"] for event in read_topic(cluster, "events")] == events,
            True,
        ),
        "Final model equal, byte for byte": (
            streams.same_model(Folder(state).model(), model),
            True,
        ),
    }


def _identity(message):
    if isinstance(message, Arrival):
        return message.sample_id
    return msgspec.structs.replace(message, source=None)


def crash_and_audit(folder, broker, cohort, kills, broker_every, seed=0):
    prefix, state = f"crashes{seed}", folder / "state"
    cluster, sent = broker.cluster(prefix), list(messages_of(in_order([cohort]), label_delay=7))
    options = "--state", state, "--role", "learner", *broker.options(prefix)
    with Server(folder / "service.log", *options) as server:
        parcels, rng = list(parcels_of(sent)), random.Random(seed)
        acknowledged = disturb(server, broker, cluster, parcels, kills, broker_every, rng)
        labels = sum(sample.label is not None for sample in cohort.samples)
        server.ready().reaches(samples=len(cohort.samples), labels=labels, lag=0, unsent=0)
        assert server.stop() == 0
    return audit(state, cluster, sent, acknowledged)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="has cohorts/metabric")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    cohort = (
        read_cohort(asked.shared / "cohorts/metabric")
        if asked.shared
        else streams.cohort(1500, 500)
    )
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)) as broker:
        checks = crash_and_audit(Path(name), broker.ready(), cohort, asked.kills, 10, asked.seed)
    print(f"{cohort.name}, {asked.kills} kills of the service, one in ten with the broker\n")
    print("| Check | Found | Expected |\n|---|---|---|")
    for check, (found, expected) in checks.items():
        print(f"| {check} | {found} | {expected} |")
    raise SystemExit(any(found != expected for found, expected in checks.values()))


if __name__ == "__main__":
    with threadpool_limits(1):  # As in the service, so that the models compare byte for byte.
        main()
