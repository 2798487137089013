"""The publisher, which moves each answer from the journal's outbox to its topic exactly once."""

import hashlib
import threading
import time
from concurrent.futures import Future
from functools import partial
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaTimeoutError

from oncodrift.store.queries import reading
from oncodrift.store.topics import Published, Topics, Unsent
from oncodrift.stream.kafka.claims import RENEW_EVERY, Claim
from oncodrift.stream.kafka.cluster import OUTPUTS, Cluster, KafkaWorker
from oncodrift.stream.kafka.repeats import RepeatMarker
from oncodrift.stream.loop import LearnerLoop
from oncodrift.stream.state import State

AT_ONCE = 1000
COMMIT_WITHIN = 20
STATE_HEADER = "oncodrift-state"


class Publisher(KafkaWorker):
    """The one writer of the output topics. It sets ``claimed`` once they are this state's.

    Its position in the outbox is the offset of a consumer group that reads nothing. ``stored``
    wakes it when the outbox has something to send.
    """

    name = "the Kafka publisher"

    def __init__(
        self,
        cluster: Cluster,
        loop: LearnerLoop,
        stored: threading.Event,
        *,
        take_over: bool = False,
    ) -> None:
        super().__init__()
        self.claimed = threading.Event()
        self._cluster, self._loop, self._stored = cluster, loop, stored
        self._folder = loop.state.folder
        self._place = TopicPartition(cluster.topic("calls"), 0)
        self._claim = Claim(cluster, self._folder, take_over=take_over)
        with reading(self._folder) as journal:
            self._identity = Topics(journal.sql).identities()[-1]
        self._group = cluster.topic(f"publisher.{self._identity}")

    def session(self) -> None:
        self._cluster.create_topics(*OUTPUTS)
        # 1. Leave the topics alone if they are another state's.
        standing = self._claim.check(self.stopping)
        if self.stopping.is_set():
            return
        with self._cluster.producer(
            transactional_id=self._cluster.topic("publisher"),
            transaction_timeout_ms=1500 * COMMIT_WITHIN,
        ) as producer:
            # 2. Settle the last publisher's transaction, one way or the other, and fence it off.
            producer.init_transactions()
            # 3. Claim the topics. Of two states that get here at once, one has just been fenced.
            if self._claim.is_unchanged(standing):
                _in_time(partial(self._claim.renew, producer))
                self.claimed.set()
                self._publish(producer)

    def _publish(self, producer: Any) -> None:
        # 4. Only now read how far the last publisher came, and what else is in the calls topic.
        position = self._position()
        repeats, renewed = RepeatMarker(self._cluster, self._folder, position), time.monotonic()
        self._loop.submit(partial(_note_sent, position, repeats.topic_id, repeats.published))
        self._stored.set()
        while not self.stopping.is_set():
            self.working()
            if unsent := self._next_answers(position):
                # 5. Send the answers and the new position in one transaction.
                _in_time(partial(self._send, producer, repeats, unsent))
                position = unsent[-1].id
                # 6. Let the outbox drop them. If this is lost, step 4 still holds.
                self._loop.submit(
                    partial(_note_sent, position, repeats.topic_id, repeats.published)
                )
            if time.monotonic() > renewed + RENEW_EVERY:
                _in_time(partial(self._claim.renew, producer))
                renewed = time.monotonic()

    def _position(self) -> int:
        """The last answer that Kafka has, if the outbox still holds that very answer, or else 0.

        A folder that was put back from a copy may have used the same ids for other answers.
        """
        with self._cluster.consumer(group_id=self._group) as consumer:
            committed = consumer.committed(self._place, True, 1000 * COMMIT_WITHIN)
        if committed is None:
            return 0
        with reading(self._folder) as journal:
            found = Topics(journal.sql).unsent(committed.offset - 1, 1)
        return int(committed.offset) if found and _mark(found[0]) == committed[:2] else 0

    def _next_answers(self, position: int) -> list[Unsent]:
        if not self._stored.wait(0.2):
            return []
        self._stored.clear()
        with reading(self._folder) as journal:
            return Topics(journal.sql).unsent(position, AT_ONCE)

    def _send(self, producer: Any, repeats: RepeatMarker, unsent: list[Unsent]) -> None:
        headers = [(STATE_HEADER, self._identity.encode())]
        producer.begin_transaction()
        sent = [
            producer.send(
                self._cluster.topic(answer.topic),
                repeats.body_of(answer),
                answer.key.encode() if answer.key else None,
                headers,
            )
            for answer in unsent
        ]
        position = OffsetAndMetadata(*_mark(unsent[-1]), -1)
        producer.send_offsets_to_transaction({self._place: position}, self._group)
        records = [future.get(COMMIT_WITHIN) for future in sent]
        producer.commit_transaction()
        repeats.note_own(record for record in records if record.topic == self._place.topic)


def _mark(answer: Unsent) -> tuple[int, str]:
    return answer.id, hashlib.sha256(answer.body).hexdigest()


def _note_sent(position: int, topic_id: str, published: Published, state: State) -> None:
    Topics(state.journal.sql).note_sent(position, topic_id, published)


def _in_time(work: partial[None]) -> None:
    """kafka-python's transactions wait for ever, so they run on a thread that can be left."""
    done: Future[None] = Future()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:  # noqa: BLE001  # It is raised again below.
            done.set_exception(error)

    threading.Thread(target=run, name="Kafka transaction", daemon=True).start()
    try:
        done.result(COMMIT_WITHIN)
    except TimeoutError:
        raise KafkaTimeoutError("a transaction got no answer") from None
