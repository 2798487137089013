"""The ways in which a message is turned away, each with its HTTP status."""

from oncodrift.errors import InputError
from oncodrift.store.packing import Damaged


class Unknown(InputError):
    """It names something that the state does not hold."""


class Conflict(InputError):
    """It contradicts what the state holds."""


class TooLarge(InputError):
    """It is past a limit of size."""


class Busy(InputError):
    """It is sound, and may be sent again later."""


class Unavailable(OSError):
    """Nothing can be stored now. The message was not taken, and may be sent again."""


class Fault(RuntimeError):
    """The engine failed on it. The state is as it was before."""


STATUSES: dict[type[Exception], int] = {
    Unknown: 404,
    Conflict: 409,
    TooLarge: 413,
    Busy: 429,
    Damaged: 503,
    InputError: 422,
    OSError: 503,
    Fault: 500,
}


def status_of(error: Exception) -> int:
    return next(status for kind, status in STATUSES.items() if isinstance(error, kind))


def outside_the_stream(sample_id: str, refused: str, *, locked: bool = False) -> Conflict:
    """The refusal of a message about a control, or about a ``locked`` sample of the gate."""
    what = "in the gate's locked cohort" if locked else "a control"
    return Conflict(f"the sample {sample_id!r} is {what}, so it takes no {refused}")
