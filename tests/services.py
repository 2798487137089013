"""Real services and a real broker as child processes, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from kafka import KafkaAdminClient, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from oncodrift.server.app import make_app
from oncodrift.server.running import serving
from oncodrift.server.service import open_service
from oncodrift.stream.kafka.cluster import Cluster
from tests import streams

KAFKA = Path(__file__).parent.parent / "scripts" / "kafka"
DOCKER = KAFKA.parent.parent / "docker"
COMMAND = (sys.executable, "-m", "oncodrift")


def wait_for(condition, what="the condition", patience=180):
    """The patience only ends a test that hangs: none depends on speed."""
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def free_ports(count=1):
    """The first of so many free ports in a row, below the range that the system hands out."""
    while True:
        first = 20_000 + int.from_bytes(os.urandom(2)) % 12_000
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first


def need(*programs):
    """Skip without them, except in CI."""
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' and '.join(missing)}")


def metrics_of(http):
    """Each sample's value, under its name and the values of its labels."""
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def compose_services():
    """As ``docker compose config`` reads them. That needs no Docker engine."""
    need("docker-compose")
    command = ["docker-compose", "--file", DOCKER / "compose.yaml", "config", "--format", "json"]
    env = os.environ | {"ONCODRIFT_TOKEN": "only-for-this-test"}
    return json.loads(subprocess.check_output(command, env=env))["services"]


@contextmanager
def client_of(path, token=None, host="127.0.0.1", **options):
    """A client of a service that runs in this process."""
    with (
        open_service(path, streams.SETTINGS) as service,
        serving(make_app(service, token, **options), host, 0) as url,
        httpx.Client(base_url=url, timeout=120) as client,
    ):
        yield client


class Child:
    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = [str(part) for part in command], Path(log), env or {}
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            env = os.environ | self.env
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=env)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(90)

    def check(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Server(Child):
    def __init__(self, log, *arguments, port=None, env=None):
        self.port = port or free_ports()
        super().__init__([*COMMAND, "serve", "--port", self.port, *arguments], log, env)
        self.url = f"http://127.0.0.1:{self.port}"
        token = self.env.get("ONCODRIFT_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120)

    def readiness(self):
        self.check()
        try:
            return self.http.get("/readyz").status_code
        except httpx.TransportError:
            return None

    def ready(self):
        self._wait_for(lambda: self.readiness() == 200, "readiness")
        return self

    def status(self):
        self.check()
        return self.http.get("/v1/status").json()

    def reaches(self, **counts):
        found = {}

        def reached():
            status = self.status()
            found.update({name: status.get(name) for name in counts})
            return found == counts

        self._wait_for(reached, {"wanted": counts, "found": found})

    def _wait_for(self, condition, what):
        try:
            wait_for(condition, what)
        except AssertionError as error:
            error.add_note(self.log.read_text()[-3000:])
            raise

    def __exit__(self, *_):
        self.http.close()
        self.kill()


class Broker(Child):
    """``settings`` may name ``{secure}``, a free port for a second listener."""

    def __init__(self, folder, *settings):
        self.port = free_ports(3)
        ports = {"plain": self.port, "controller": self.port + 1, "secure": self.port + 2}
        settings = [setting.format(**ports) for setting in settings]
        super().__init__([KAFKA, self.port, folder / "kafka", *settings], folder / "kafka.log")
        self.address = f"127.0.0.1:{self.port}"

    def ready(self):
        def listens():
            self.check()
            with closing(socket.socket()) as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listens, "the broker", 600)
        return self

    def options(self, prefix):
        return "--kafka", self.address, "--topic-prefix", prefix

    def learner(self, folder, prefix, *options, state="state"):
        own = "--state", folder / state, "--window", 20, "--role", "learner"
        return Server(folder / f"{state}.log", *own, *self.options(prefix), *options)

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address))

    def cluster(self, prefix):
        return Cluster(self.address, prefix)


@contextmanager
def topic_reader(cluster, name):
    """Gives a function that returns all that has been committed to the topic so far."""
    cluster.create_topics(name)
    topic, seen = cluster.topic(name), []
    with cluster.consumer() as consumer:
        places = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
        consumer.assign(places)

        def read():
            ends = consumer.end_offsets(places)
            while any(consumer.position(place) < ends[place] for place in places):
                for records in consumer.poll(100).values():
                    seen.extend(json.loads(record.value) for record in records)
            return seen

        yield read


def read_topic(cluster, name, at_least=0):
    with topic_reader(cluster, name) as read:
        wait_for(lambda: len(read()) >= at_least, f"{at_least} records on {name}")
        return read()


def send(cluster, name, bodies, headers=None, keys=None, stamps=None, **options):
    cluster.create_topics(name)
    with cluster.producer(**options) as producer:
        bodies = [json.dumps(b).encode() if isinstance(b, dict) else b for b in bodies]
        none, topic = [None] * len(bodies), cluster.topic(name)
        records = zip(bodies, keys or none, stamps or none, strict=True)
        for future in [producer.send(topic, b, k, headers, None, t) for b, k, t in records]:
            future.get(60)
