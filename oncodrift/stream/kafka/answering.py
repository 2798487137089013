"""The Kafka scorer, which answers each request on the classify topic at least once."""

import logging
from typing import Any

import msgspec
from kafka import TopicPartition

from oncodrift.errors import InputError
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.kafka.cluster import (
    CONNECT_WITHIN_MS,
    SCORING,
    Cluster,
    KafkaWorker,
)
from oncodrift.stream.kafka.losses import announce_deleted
from oncodrift.stream.kafka.unpacking import content_of, names_of, rejection_for
from oncodrift.stream.refusals import Fault, status_of
from oncodrift.stream.scoring import Scorer

log = logging.getLogger(__name__)

POLL_MS, SEND_WITHIN = 500, 20
SESSION_MS = 10_000
"""How long a dead scorer's requests wait for another."""


class TopicScorer(KafkaWorker):
    """A member of the consumer group that shares the classify topic."""

    name = "the Kafka scorer"

    def __init__(self, cluster: Cluster, scorer: Scorer, decoder: Decoder) -> None:
        super().__init__()
        self._cluster, self._scorer, self._decoder = cluster, scorer, decoder
        self._next: dict[TopicPartition, int] = {}

    def session(self) -> None:
        if not self._scorer.loaded:
            self.stopping.wait(0.1)
            return
        cluster = self._cluster
        cluster.create_topics(*SCORING, "rejected")
        group = {"group_id": cluster.topic("scorers"), "session_timeout_ms": SESSION_MS}
        with (
            cluster.consumer(**group, heartbeat_interval_ms=1000) as consumer,
            cluster.producer(linger_ms=20) as producer,
        ):
            consumer.subscribe([cluster.topic("classify")])
            while not self.stopping.is_set():
                if batches := consumer.poll(POLL_MS):
                    self._report_expired(consumer, producer, batches)
                    self._answer_all(producer, [r for batch in batches.values() for r in batch])
                    # Only now that Kafka has the answers may the requests count as done.
                    consumer.commit_async()
                else:
                    self._check_broker(consumer)
                self.working()

    def _check_broker(self, consumer: Any) -> None:
        """A poll is as silent about a dead broker as about an empty topic."""
        consumer.end_offsets(
            [TopicPartition(self._cluster.topic("classify"), 0)], CONNECT_WITHIN_MS
        )

    def _report_expired(
        self, consumer: Any, producer: Any, batches: dict[TopicPartition, list[Any]]
    ) -> None:
        """Say so if retention deleted requests before any scorer had answered them."""
        for place, records in batches.items():
            answered = self._next.get(place, 0)
            self._next[place] = records[-1].offset + 1
            if records[0].offset <= answered:
                continue
            answered = max(answered, consumer.committed(place, timeout_ms=CONNECT_WITHIN_MS) or 0)
            start = consumer.beginning_offsets([place], CONNECT_WITHIN_MS)[place]
            if lost := range(answered, min(start, records[0].offset)):
                self._scorer.expired += len(lost)
                notice = msgspec.json.encode(announce_deleted(place, lost))
                producer.send(self._cluster.topic("rejected"), notice).get(SEND_WITHIN)

    def _answer_all(self, producer: Any, records: list[Any]) -> None:
        sent = [
            producer.send(
                self._cluster.topic(topic), msgspec.json.encode(answer), key and key.encode()
            )
            for record in records
            for topic, key, answer in self._answer(record)
        ]
        producer.flush(SEND_WITHIN)
        for future in sent:
            future.get(SEND_WITHIN)

    def _answer(self, record: Any) -> list[tuple[str, str | None, object]]:
        refusal: Exception
        try:
            request, arrival = self._decoder.request(*content_of(record))
            if not (name := request.request_id or request.sample_id):
                raise InputError("a request needs a request_id, to be answered under")
            request.request_id = name
            return [("classified", name, self._scorer.answer_request(request, arrival))]
        except InputError as error:
            refusal = error
        except Exception as error:
            log.exception("the model failed on a request")
            refusal = Fault(f"the model failed on this request ({type(error).__name__})")
        names, rejection = names_of(record), rejection_for(record, refusal)
        answers: list[tuple[str, str | None, object]] = [("rejected", names.sample_id, rejection)]
        if name := names.request_id or names.sample_id:
            told = {"request_id": name, "error": rejection.cause, "code": status_of(refusal)}
            answers.append(("classified", name, told))
        return answers
