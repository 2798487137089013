import logging

import pytest
from hypothesis import settings

from oncodrift.cli.app import main

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def oncodrift(capsys):
    """Run a command in this process, check its exit status, and return its output and errors."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert stop.value.code == status, captured.err
        return captured

    return run


@pytest.fixture(autouse=True)
def own_logging():
    """`serve` and `demo` set up logging for their process, which later tests share."""
    root, ours = logging.getLogger(), logging.getLogger("oncodrift")
    before = set(root.handlers)
    yield
    for handler in set(root.handlers) - before:
        root.removeHandler(handler)
    ours.setLevel(logging.NOTSET)
