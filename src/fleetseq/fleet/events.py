"""Structured logs in three streams: startup, work and errors.

Events go to a file as JSON lines and, if an address is given, to Graylog as GELF over UDP.
"""

import json
import logging
import socket
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from pathlib import Path
from urllib.parse import urlsplit

from fleetseq.errors import FleetseqError
from fleetseq.fleet.job import Job

GRAYLOG_VARIABLE = "FLEETSEQ_GRAYLOG"
GELF_PORT = 12201

_logger = logging.getLogger("fleetseq.events")
_logger.setLevel(logging.INFO)
_logger.propagate = False
_logger.addHandler(logging.NullHandler())


def configure(file: Path | None, graylog: str | None, *, console: bool = False) -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler()] if console else []
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        handlers.append(WatchedFileHandler(file, encoding="utf-8"))  # follows logrotate
    for handler in handlers:
        handler.setFormatter(_JsonLines())
    if graylog:
        from pygelf import GelfUdpHandler

        handlers.append(GelfUdpHandler(*graylog_address(graylog), include_extra_fields=True))
    for old in list(_logger.handlers):
        _logger.removeHandler(old)
        old.close()
    _logger.handlers = handlers or [logging.NullHandler()]


def graylog_address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(text if "//" in text else f"//{text}")
        if parts.hostname and parts.scheme in ("", "udp"):
            return parts.hostname, parts.port or GELF_PORT
    except ValueError:
        pass
    raise FleetseqError(f"{text!r} is not the address of a GELF UDP input; write it like HOST:PORT")


def startup(message: str, **fields: object) -> None:
    _emit(logging.INFO, "startup", message, None, fields)


def work(message: str, job: Job | None = None, **fields: object) -> None:
    _emit(logging.INFO, "work", message, job, fields)


def error(message: str, job: Job | None = None, **fields: object) -> None:
    _emit(logging.ERROR, "errors", message, job, fields)


def _emit(
    level: int, stream: str, message: str, job: Job | None, fields: dict[str, object]
) -> None:
    if job:
        run = job.address.run.rpartition("/")[2]
        fields |= {"run": run, "stage": job.address.stage, "job": job.address.name}
        fields["label"] = job.label
    _logger.log(level, "%s", message, extra={"stream": stream, **fields})


class _JsonLines(logging.Formatter):
    _STANDARD = frozenset([*vars(logging.makeLogRecord({})), "message"])

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {key: value for key, value in vars(record).items() if key not in self._STANDARD}
        event = {"time": time, "host": socket.gethostname(), "message": record.getMessage()}
        return json.dumps(event | fields, default=str)
