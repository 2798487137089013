"""The programs in the docs of earlier releases still run.

Each folder holds a release's pages as they were. pytest runs its ``python.md`` as a doctest.
"""

from pathlib import Path

import pytest

from tests.manual import examples, rows, run_as_typed, section, send_example_messages

RELEASES = sorted(page.parent for page in Path(__file__).parent.glob("*/tutorial.md"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_python_of_the_tutorial_gives_the_call_of_the_command(release, tmp_path):
    parts = (
        section(release / "tutorial.md", part) for part in ("get-a-cohort", "train-and-classify")
    )
    printed = run_as_typed("".join(examples(part, "sh") for part in parts), tmp_path)
    first = rows(tmp_path / "calls.csv")[0]
    assert f"The first is {first['top']} {first['status']}" in printed


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_service_takes_the_example_messages(release, tmp_path):
    send_example_messages(section(release / "service.md", "messages"), tmp_path)
