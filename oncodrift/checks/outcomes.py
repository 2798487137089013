"""What a check says of one sample."""

from typing import Literal

from msgspec import Struct

Check = Literal["duplicate", "patient", "sex", "control"]


class CheckResult(Struct, frozen=True):
    """The outcome of a check, with its evidence or with why it could not be made."""

    check: Check
    outcome: Literal["passed", "flagged", "not_made"]
    reason: str
