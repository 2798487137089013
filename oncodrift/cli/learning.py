"""The demo's replay, until it calls ``oncodrift.replay`` itself."""

from collections.abc import Sequence
from pathlib import Path

import oncodrift
from oncodrift.cli.commands.learning import finish_replay
from oncodrift.cli.engine_options import EngineOptions
from oncodrift.profiles.cohort import Cohort


def replay_into(out: Path, cohorts: Sequence[Cohort], options: EngineOptions) -> None:
    finish_replay(oncodrift.replay(cohorts, **options.given()), out)
