"""The least that any service must do with a request: read it, decode it, and answer."""

import sys

import msgspec


def http(port: str) -> None:
    import uvicorn
    from fastapi import FastAPI, Request

    app = FastAPI()

    @app.post("/v1/classify")
    async def decode(request: Request) -> dict[str, str]:
        return {"sample_id": _sample_id(await request.body())}

    uvicorn.run(app, host="127.0.0.1", port=int(port), access_log=False)


def kafka(address: str, prefix: str) -> None:
    from kafka import KafkaConsumer, KafkaProducer

    # The scorer's own fetch sizes, which are quicker than the defaults.
    consumer = KafkaConsumer(
        f"{prefix}.classify",
        bootstrap_servers=address,
        group_id=f"{prefix}.bare",
        auto_offset_reset="earliest",
        max_partition_fetch_bytes=4 * 2**20,
        fetch_max_bytes=8 * 2**20,
        metrics_enabled=False,
    )
    producer = KafkaProducer(bootstrap_servers=address, linger_ms=20, metrics_enabled=False)
    for record in consumer:
        answer = {"request_id": _sample_id(record.value)}
        producer.send(f"{prefix}.classified", msgspec.json.encode(answer))


def _sample_id(body: bytes) -> str:
    return msgspec.json.decode(body)["sample_id"]


if __name__ == "__main__":
    {"http": http, "kafka": kafka}[sys.argv[1]](*sys.argv[2:])
