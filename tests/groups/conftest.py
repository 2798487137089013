import shutil

import pytest

from oncodrift.server.service import open_service
from oncodrift.store.entries import Reference
from tests.browser import browser, page  # noqa: F401
from tests.groups.subtypes import KNOWN, SCATTERED, stream


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with open_service(path := tmp_path_factory.mktemp("grouped")) as service:
        service.loop.submit(lambda state: state.enter(Reference(begins=True)))
        stream(service, KNOWN * 20, "reference", KNOWN * 20)
        service.loop.submit(lambda state: state.enter(Reference(begins=False)))
        stream(service, SCATTERED, "s")
    return path


@pytest.fixture
def state(original, tmp_path):
    """A state that learned the known subtypes, and then got ``SCATTERED`` with no labels."""
    return shutil.copytree(original, tmp_path / "state")
