"""A scorer's side of the learner: it fetches the model, and the gene lists that requests name."""

import httpx

from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.store.packing import from_bytes
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.refusals import Busy
from oncodrift.stream.scoring import Scorer
from oncodrift.stream.workers import Worker, first_problem

FETCH_EVERY = 1.0


def connect(url: str, token: str | None, timeout: float) -> httpx.Client:
    """An HTTP client of a service."""
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{url!r} is no URL: it should look like http://127.0.0.1:8000")
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    try:
        return httpx.Client(base_url=url, headers=headers, timeout=timeout)  # type: ignore[arg-type]
    except httpx.InvalidURL as error:
        raise InputError(f"{url!r} is no URL: {error}") from None


class ModelFetcher(Worker):
    """A worker that gives a scorer each new model of the learner's."""

    name = "the link to the learner"
    passing = (httpx.HTTPError, InputError)

    def __init__(self, learner: httpx.Client, scorer: Scorer) -> None:
        super().__init__()
        self._learner, self._scorer, self._tag = learner, scorer, ""

    def session(self) -> None:
        response = self._learner.get("/v1/model", headers={"If-None-Match": self._tag})
        if response.status_code == 401:
            raise InputError("the learner wants its token: give this scorer ONCODRIFT_TOKEN")
        if response.status_code != 304:
            response.raise_for_status()
            self._scorer.swap(from_bytes(response.content, Model))
            self._tag = response.headers["ETag"]
        self.working()
        self.stopping.wait(FETCH_EVERY)


class Follower:
    """A scorer that follows a learner.

    It is ready once it has a model, and goes on with that one while the learner is away.
    """

    def __init__(self, learner: httpx.Client) -> None:
        self._learner = learner
        self.scorer = Scorer(None)
        self.decoder = Decoder(self._gene_list)
        self.fetcher = ModelFetcher(learner, self.scorer)
        self.workers: list[Worker] = []

    def problem(self) -> str | None:
        if not self.scorer.loaded:
            return self.fetcher.problem
        return first_problem(self.workers)

    def _gene_list(self, digest: str) -> tuple[str, ...] | None:
        try:
            response = self._learner.get(f"/v1/gene-lists/{digest}", timeout=2)
            if response.status_code == 404:
                return None
            return tuple(response.raise_for_status().json()["genes"])
        except httpx.HTTPError:
            raise Busy("the learner cannot be asked for the gene list: send it again") from None
