"""The part of a log that a page shows: its end, an earlier stretch, or the lines that match a search."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from airlane.api.log_sources import Source
from airlane.logs import reader

WINDOW_BYTES = 2**16
SEARCH_BYTES = 2**27  # in one request
MOST_MATCHES = 500
LAST_OFFSET = 2**50
SERIOUS = ("error", "critical")
FROM_LEVEL = {"warning": ("warning", *SERIOUS), "error": SERIOUS}

_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Line(NamedTuple):
    at: datetime | None
    level: str
    text: str


class LogWindow(NamedTuple):
    lines: list[Line]
    earlier: int | None = None  # where the stretches before and after it start
    later: int | None = None
    absence: str = ""  # why there is no log


def stretch(read: Source, start: int | None = None) -> LogWindow:
    """Without a start, the end."""
    begin = max(0, _rough_length(read) - WINDOW_BYTES) if start is None else start
    first = read(begin - 1, 1).offset if begin else 0  # the next whole line
    size = 2 * WINDOW_BYTES if start is None else begin + WINDOW_BYTES - first
    page = read(first, size) if size > 0 else reader.Page([], first, at_end=False)  # within one long line
    earlier = max(0, begin - WINDOW_BYTES) if begin else None
    later = None if start is None or page.at_end else begin + WINDOW_BYTES
    return LogWindow([_line(it) for it in page.lines], earlier, later)


def search(read: Source, text: str, start: int, least_level: str | None = None) -> LogWindow:
    wanted, page = text.casefold(), reader.Page([], start, at_end=False)
    found: list[Line] = []
    while not page.at_end and len(found) < MOST_MATCHES and page.offset < start + SEARCH_BYTES:
        page = read(page.offset, WINDOW_BYTES)
        lines = (it for it in page.lines if not least_level or it.get("level") in FROM_LEVEL[least_level])
        found += [_line(it) for it in lines if wanted in it["event"].casefold()]
    return LogWindow(found, later=None if page.at_end else page.offset)


def last_error(lines: list[Line]) -> str | None:
    """The last traceback, or else the last message at the level of an error."""
    errors = [line.text for line in lines if line.level in SERIOUS]
    starts = [i for i, text in enumerate(errors) if "Traceback (most recent call last)" in text]
    return "\n".join(errors[starts[-1] if starts else -1 :]).strip() or None


def _rough_length(read: Source) -> int:
    """At most half a window too much. A source tells only whether an offset is in its last line or beyond."""
    short, long = 0, WINDOW_BYTES
    while long < LAST_OFFSET // 8 and not read(long, 1).at_end:
        short, long = long, long * 8
    while short and long - short > WINDOW_BYTES // 2:
        middle = (short + long) // 2
        short, long = (short, middle) if read(middle, 1).at_end else (middle, long)
    return long


def _line(stored: dict[str, Any]) -> Line:
    try:
        at = datetime.fromisoformat(stored["timestamp"])
    except (KeyError, TypeError, ValueError):
        at = None
    return Line(at, str(stored.get("level", "")), _COLOURS.sub("", stored["event"]))
