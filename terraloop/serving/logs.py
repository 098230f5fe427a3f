"""Logs as JSON lines, without secrets and of bounded size."""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import IO
from urllib.parse import unquote

FILE_BYTES, OLDER_FILES = 5 * 2**20, 3
LONGEST_TEXT = 2**14
REPEAT_SECONDS = 60
HIDDEN = "[hidden]"
SHORTEST_SECRET = 6  # A shorter one would be found in ordinary words.
OUR_LINE = '{"time": '

SECRET_VARIABLE = re.compile("PASSWORD|SECRET|TOKEN|_KEY$")
URL_PASSWORD = re.compile(r"://[^\s/:@]*:(\S+)@")
SECRET_SHAPES = re.compile(
    r"""(?<=://)[^\s/]+(?=@)  # Who logs in to a URL.
    | (?<=\S\?)[\w%.-]+=[^\s'"]*  # A query, which may be a signature.
    | (?:(?<=Bearer\ )|(?<=Token\ )|(?<=Basic\ ))[\w+/=.-]{16,}
    | \beyJ[\w.-]{16,}  # A JSON web token.
    | [0-9a-f]{32,}  # The keys of tasks' images, and our own keys and signatures.
    """,
    re.VERBOSE,
)


class Redactor:
    """Hides the given secrets, those of the environment, and whatever has a secret's shape."""

    def __init__(self, environment: Mapping[str, str], secrets: Iterable[str] = ()) -> None:
        found = {*secrets, *(v for k, v in environment.items() if SECRET_VARIABLE.search(k))}
        for password in URL_PASSWORD.findall(" ".join(environment.values())):
            found |= {password, unquote(password)}
        self._secrets = sorted((s for s in found if len(s) >= SHORTEST_SECRET), key=len)

    def __call__(self, text: str) -> str:
        for secret in reversed(self._secrets):
            text = text.replace(secret, HIDDEN)
        return SECRET_SHAPES.sub(HIDDEN, text)


class JsonLines(logging.Formatter):
    """What a record is given as `extra={"fields": ...}` joins its line."""

    def __init__(self, process: str, redact: Redactor) -> None:
        super().__init__()
        self._process, self._redact = process, redact

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": self._process,
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        texts = {k: self._redact(v)[-LONGEST_TEXT:] for k, v in line.items() if isinstance(v, str)}
        return json.dumps(line | texts)


class ForPeople(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


class Repeats(logging.Filter):
    """Lets a message through once a minute. Huey reports a lost queue ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._minute, self._seen = 0.0, set[str]()

    def filter(self, record: logging.LogRecord) -> bool:
        if (minute := record.created // REPEAT_SECONDS) != self._minute:
            self._minute, self._seen = minute, set()
        is_new = record.getMessage() not in self._seen
        self._seen.add(record.getMessage())
        return is_new


class LogFile(RotatingFileHandler):
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        super().__init__(path, "a", FILE_BYTES, OLDER_FILES, "utf-8", delay=True)

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """On a full disk a line is lost, and nothing else."""

    def close(self) -> None:
        with suppress(OSError):
            super().close()


def start_logging(process: str | None, secrets: Iterable[str]) -> None:
    """To standard error: as JSON for a named process, and else for the person at the terminal."""
    handler, redact = logging.StreamHandler(), Redactor(os.environ, secrets)
    handler.setFormatter(JsonLines(process, redact) if process else ForPeople(redact))
    handler.addFilter(Repeats())
    logging.basicConfig(handlers=[handler], force=True)
    for package in ("sync", "terraloop"):
        logging.getLogger(package).setLevel(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = lambda *crash: logging.critical("The process crashed", exc_info=crash)
    threading.excepthook = lambda crash: logging.error("A thread crashed", exc_info=crash.exc_value)


def relay(output: IO[bytes], formatter: JsonLines, handler: logging.Handler) -> str:
    """Log what a process prints, as JSON if it is not, until it ends. Gives its last message."""
    line = ""
    for printed in output:
        if text := printed.decode(errors="replace").rstrip():
            record = logging.LogRecord("output", logging.INFO, "", 0, text, (), None)
            line = text if text.startswith(OUR_LINE) else formatter.format(record)
            handler.handle(logging.makeLogRecord({"msg": line}))
    with suppress(ValueError, KeyError):
        return str(json.loads(line)["message"])
    return ""
