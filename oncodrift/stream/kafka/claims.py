"""The claim of one state to a topic prefix. Two states on one would call every sample twice.

The claim is the committed offset of the group ``PREFIX.owner``: its text names the owner, and its
number rises for as long as the owner runs.
"""

import hashlib
import logging
import platform
import threading
import time
from typing import Any, NamedTuple

from kafka import OffsetAndMetadata, TopicPartition

from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading
from oncodrift.store.topics import Topics
from oncodrift.stream.kafka.cluster import READ_WITHIN, Cluster
from oncodrift.stream.workers import Barred

log = logging.getLogger(__name__)

RENEW_EVERY = 2.0
STOPPED_AFTER = 10.0
"""Seconds without a renewal, after which an owner counts as stopped."""


class Owner(NamedTuple):
    """A state's ``origin`` is the same in all its backups and copies, and ``copy`` is not."""

    origin: str
    copy: str


def owner_in(folder: Folder) -> Owner:
    with reading(folder) as journal:
        identities = Topics(journal.sql).identities()
    where = identities[-1], platform.node(), str(folder.path.resolve())
    return Owner(identities[0], hashlib.sha256(repr(where).encode()).hexdigest()[:16])


class Claim:
    """A state's claim. A copy of the owner may take over once that has stopped.

    With ``take_over``, so may any other state, once.
    """

    def __init__(self, cluster: Cluster, folder: Folder, *, take_over: bool) -> None:
        self._cluster, self._folder, self._take_over = cluster, folder, take_over
        self._owner = owner_in(folder)
        self._place = TopicPartition(cluster.topic("calls"), 0)
        self._group = cluster.topic("owner")
        self._renewals = 0

    def check(self, stopping: threading.Event) -> OffsetAndMetadata | None:
        """Raise unless the prefix may be claimed, and give the claim that stands."""
        standing = self.read()
        if standing is None:
            if not self._take_over and self._has_calls_of_another():
                raise self._another_state()
        elif (owner := Owner(*standing.metadata.partition(" ")[::2])) != self._owner:
            if owner.origin != self._owner.origin and not self._take_over:
                raise self._another_state()
            log.info("waiting to see that the last owner of the topics has stopped")
            deadline = time.monotonic() + STOPPED_AFTER
            while time.monotonic() < deadline and not stopping.wait(RENEW_EVERY):
                if self.read() != standing:
                    raise Barred(
                        f"another learner is running on the topics {self._cluster.topic('*')}: "
                        "stop it first, or give this one a --topic-prefix of its own"
                    )
        return standing

    def is_unchanged(self, standing: OffsetAndMetadata | None) -> bool:
        """Whether nobody else has claimed the prefix since ``check``."""
        now = self.read()
        return now is None or now == standing or now.metadata == " ".join(self._owner)

    def renew(self, producer: Any) -> None:
        """In a transaction, so that an owner who has been fenced off cannot claim it back."""
        self._renewals, self._take_over = self._renewals + 1, False
        claim = OffsetAndMetadata(self._renewals, " ".join(self._owner), -1)
        producer.begin_transaction()
        producer.send_offsets_to_transaction({self._place: claim}, self._group)
        producer.commit_transaction()

    def read(self) -> OffsetAndMetadata | None:
        # Reading committed would wait for a killed owner's transaction to time out.
        options = {"group_id": self._group, "isolation_level": "read_uncommitted"}
        with self._cluster.consumer(**options) as consumer:
            return consumer.committed(self._place, True, 1000 * READ_WITHIN)

    def _has_calls_of_another(self) -> bool:
        """With no claim, the owner ran release 0.2.0 or has been stopped for days."""
        with reading(self._folder) as journal:
            if Topics(journal.sql).has_used_kafka():
                return False
        with self._cluster.probe() as probe:
            places = probe.layout([self._place.topic])[self._place.topic].places
            return probe.starts(places) != probe.ends(places)

    def _another_state(self) -> Barred:
        return Barred(
            f"the topics {self._cluster.topic('*')} belong to another state: give this one a "
            "--topic-prefix of its own or, to replace that one, stop it and add --take-over"
        )
