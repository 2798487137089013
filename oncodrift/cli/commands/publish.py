"""``oncodrift publish``: cohorts into a running service."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.service_options import KafkaOptions
from oncodrift.cli.shared_options import Config, LabelDelay, Shuffle, Token
from oncodrift.cli.terminal import progress_bar, say
from oncodrift.errors import InputError


def publish(
    cohorts: Annotated[list[Path], Argument(help="Folders or expression files, in order.")],
    kafka: KafkaOptions,
    inputs: InputOptions,
    url: Annotated[str | None, Option(help="The service, such as http://127.0.0.1:8000.")] = None,
    token: Token = None,
    rate: Annotated[
        float, Option(min=0, help="Profiles a second. 0 is as fast as they are taken.")
    ] = 0,
    label_delay: LabelDelay = 0,
    shuffle: Shuffle = False,
    seed: Annotated[int, Option(min=0, help="For --shuffle.")] = 0,
    binary: Annotated[bool, Option("--binary", help="Send profiles in the compact form.")] = False,
    config: Config = None,
) -> None:
    """Send each sample's profile, label and outcome, in the order that replay takes them."""
    from oncodrift.api.data import read_all
    from oncodrift.stream.following import connect
    from oncodrift.stream.kafka.producing import produce_all
    from oncodrift.stream.replay import in_order, messages_of
    from oncodrift.stream.sending import PATIENCE, Parcel, paced, parcels_of, post_all

    cluster = kafka.cluster()
    if (cluster is None) == (url is None):
        raise InputError("give either --kafka HOST:PORT or --url URL")
    rows = in_order(read_all(cohorts, asdict(inputs)), seed if shuffle else None)

    def parcels() -> Iterator[Parcel]:
        sent = 0
        with progress_bar("Publishing") as progress:
            for parcel in paced(parcels_of(messages_of(rows, label_delay), binary=binary), rate):
                yield parcel
                if progress and parcel.kind == "profiles":
                    progress(sent := sent + 1, len(rows))

    if cluster:
        produce_all(cluster, parcels())
    elif url:
        with connect(url, token, PATIENCE) as client:
            if refusals := post_all(client, parcels()):
                first, cause = next(iter(refusals.items()))
                raise InputError(
                    f"{len(refusals):,} samples were refused, and the rest taken. "
                    f"The first was {first}: {cause}"
                )
    say(f"Sent {len(rows):,} samples.")
