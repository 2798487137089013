"""What a check says of one sample."""

from typing import Literal

from msgspec import Struct

from oncodrift.engine.records import Flag

Check = Literal["duplicate", "patient", "sex", "control"]
FLAG_OF: dict[Check, Flag] = {
    "control": "control_failed",
    "duplicate": "duplicate",
    "sex": "sex_mismatch",
    "patient": "patient_discordant",
}
"""The flag that each check raises, the gravest first."""


class CheckResult(Struct, frozen=True):
    """The outcome of a check, with its evidence or with why it could not be made."""

    check: Check
    outcome: Literal["passed", "flagged", "not_made"]
    reason: str
