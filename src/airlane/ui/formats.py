"""Times, durations and values, as people read them."""

import json
import re
from datetime import datetime, tzinfo
from typing import Any

from markupsafe import Markup
from msgspec import Raw

from airlane.model.values import encodable

NOTHING = "—"
LONGEST_VALUE = 20_000  # characters shown of an XCom or a rendered field
_ISO_MOMENT = re.compile(r"(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?\+00:00")
_RST_LINK = re.compile(r"`([^`<]+)<[^`>]+>`__?")
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def moment(zone: tzinfo, at: datetime | None, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    try:
        return at.astimezone(zone).strftime(pattern) if at else NOTHING
    except OverflowError:  # at the very edge of the calendar
        return str(at)


def localized(zone: tzinfo, sentence: str) -> str:
    """With the moments that it names as the rest of the page shows them. One that ends a run's id is left alone."""

    def shown(found: re.Match[str]) -> str:
        try:
            return moment(zone, datetime.fromisoformat(found[0]))
        except ValueError:
            return found[0]

    return _ISO_MOMENT.sub(shown, sentence)


def relative(zone: tzinfo, now: datetime, at: datetime | None) -> str:
    if at is None:
        return NOTHING
    seconds = (now - at).total_seconds()
    span = next((f"{abs(seconds) // size:.0f} {unit}" for unit, size in _UNITS if abs(seconds) >= size), None)
    text = (f"{span} ago" if span else "just now") if seconds >= 0 else f"in {span or 'under a minute'}"
    title = moment(zone, at, "%Y-%m-%d %H:%M:%S %Z")
    return Markup('<time datetime="{}" title="{}">{}</time>').format(at.isoformat(), title, text)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if seconds < 60:
        return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def without_rst(text: str) -> str:
    """Providers describe themselves in reStructuredText, of which this keeps the words."""
    return " ".join(_RST_LINK.sub(lambda link: link[1].strip(), text).replace("``", "").split())


def pretty(value: Any) -> str:
    """Text as it is, and anything else as JSON. What is long is cut short."""
    if isinstance(value, Raw):
        stored = bytes(value)
        try:
            value = json.loads(stored) if len(stored) <= LONGEST_VALUE else stored.decode()
        except (ValueError, RecursionError):
            value = stored.decode()
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False, default=str)
    shown = encodable(text[:LONGEST_VALUE])
    return shown + (f"… and {len(text) - LONGEST_VALUE:,} more characters" if len(text) > LONGEST_VALUE else "")
