import gc
import warnings

import pytest

from tests.services import Broker, need
from tests.tls import make_certificate

PASSWORD = "only-for-this-test"
LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule"


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    need("java", "mvn", "openssl")
    folder = tmp_path_factory.mktemp("broker")
    certificate, key = make_certificate(folder)
    (both := folder / "both.pem").write_text(key.read_text() + certificate.read_text())
    settings = (
        "listeners=PLAINTEXT://127.0.0.1:{plain},CONTROLLER://127.0.0.1:{controller},"
        "SASL_SSL://127.0.0.1:{secure}",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
        "sasl.enabled.mechanisms=PLAIN",
        f'listener.name.sasl_ssl.plain.sasl.jaas.config={LOGIN} required user_lab="{PASSWORD}";',
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={both}",
    )
    with Broker(folder, *settings) as started:
        started.certificate, started.password = certificate, PASSWORD
        yield started.ready()


@pytest.fixture(autouse=True)
def _refused_sockets():
    """kafka-python leaves a refused socket to the collector. No later test may get the blame."""
    yield
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()
