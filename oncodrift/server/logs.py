"""Logs as lines of JSON."""

import datetime
import logging
import traceback

import msgspec


class JsonLines(logging.Formatter):
    """A log record as one line of JSON.

    An exception's own text may quote a profile, so only its type and its place are kept.
    """

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.datetime.fromtimestamp(record.created, datetime.UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return msgspec.json.encode(line).decode()


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("oncodrift").setLevel(level.upper())
    # While a broker is away its client logs each retry. The workers say it once.
    logging.getLogger("kafka").setLevel(logging.INFO if level == "debug" else logging.CRITICAL)
