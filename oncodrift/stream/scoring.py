"""Calls that change nothing, from a model that may be swapped at any moment."""

from collections import Counter

from msgspec import UNSET
from msgspec.structs import replace

from oncodrift.checks.sex import check_sex
from oncodrift.engine.model import Model
from oncodrift.engine.records import Call
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.stream.answers import Answer, answer_with
from oncodrift.stream.messages import Arrival, ClassifyRequest
from oncodrift.stream.refusals import Unavailable

NO_MODEL = Call(
    top=None,
    confidence=None,
    status="untrained",
    reason="nothing has been learned yet",
    coverage=0.0,
    model_version=0,
)


class Scorer:
    """The current model, which answers requests to classify.

    Any number of threads may ask while one swaps the model. It may start before it has one.
    ``statuses`` counts its answers, and ``expired`` the requests that Kafka deleted unanswered.
    """

    def __init__(self, model: Model | None) -> None:
        self.loaded = False
        self.statuses: Counter[str] = Counter()
        self.expired = 0
        self._current = Model(genes=()), GeneIndex(())
        if model:
            self.swap(model)

    @property
    def model(self) -> Model:
        return self._current[0]

    def swap(self, model: Model) -> None:
        last, index = self._current
        if model is not last:
            self._current = model, index if index.genes == model.genes else GeneIndex(model.genes)
        self.loaded = True

    def answer(self, arrival: Arrival, drivers: int = 0) -> Answer:
        if not self.loaded:
            raise Unavailable("this scorer has not fetched a model yet")
        model, index = self._current
        named = arrival.sample_id or None, arrival.details.source, arrival.label
        if not model.genes:
            return answer_with(NO_MODEL, *named)
        profile = arrival.details.profile(index.align(arrival.ids, arrival.values, copy=False))
        answer = answer_with(_with_own_flags(model.classify(profile), arrival), *named)
        return replace(answer, drivers=model.drivers(profile, drivers)) if drivers else answer

    def answer_request(self, request: ClassifyRequest, arrival: Arrival) -> Answer:
        answer = self.answer(arrival, request.drivers)
        self.statuses[answer.status] += 1
        return replace(answer, request_id=request.request_id or UNSET)


def _with_own_flags(call: Call, arrival: Arrival) -> Call:
    """Add what the sample shows by itself. A flag that needs other samples would vary by file."""
    details = arrival.details
    if details.control:
        return replace(call, flags=(), audit=False)
    sex = check_sex(arrival.ids, arrival.values, details.covariates, details.units)
    if sex.outcome == "flagged":
        return replace(call, flags=("sex_mismatch", *call.flags))
    return call
