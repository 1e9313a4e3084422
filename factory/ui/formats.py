"""How statuses, times and JSON read on a page."""

import json
import re
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from factory.fields import storable

MAX_JSON_CHARACTERS = 100_000


class Look(NamedTuple):
    word: str
    tone: str
    icon: str


_LOOKS = {
    ("good", "succeeded"): "succeeded fired sent delivered matched",
    ("good", "started"): "started",
    ("bad", "failed"): "failed error",
    ("bad", "clock"): "timedout",
    ("busy", "running"): "inprogress running",
    ("wait", "clock"): "queued waiting pending retrying",
    ("wait", "rerun"): "waitingtoretry",
    ("idle", "clock"): "due",
    ("wait", "hourglass"): "waitingondependency",
    ("warn", "running"): "canceling",
    ("warn", "cancelled"): "cancelled",
    ("warn", "warning"): "missed interrupted late",
    ("idle", "skipped"): "skipped ignored filtered duplicate repeat",
    ("idle", "paused"): "stopped disabled inactive",
}
_STYLES = {status: style for style, statuses in _LOOKS.items() for status in statuses.split()}


def look_of(status: str) -> Look:
    word = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", status).capitalize()
    return Look(word, *_STYLES.get(word.replace(" ", "").lower(), ("idle", "pending")))


def local(moment: datetime) -> datetime:
    try:
        return timezone.localtime(moment)
    except OverflowError:  # triggers that never end are often given the year 9999
        return moment


_UTC_TIME = re.compile(r"(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?Z(?=[.,]?(?: |$))")


def in_zone(sentence: str) -> str:
    """Stored reasons give times in UTC. Those inside quotes or paths are data, and stay."""

    def shown(found: re.Match[str]) -> str:
        try:
            moment = local(datetime.fromisoformat(found[0]))
        except ValueError:
            return found[0]
        clock = moment.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(":00")
        return f"{clock} {moment:%Z}"

    return _UTC_TIME.sub(shown, sentence)


def duration(span: timedelta) -> str:
    """The two largest units, as in "3m 05s"."""
    seconds = abs(span.total_seconds())
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s"


def relative(moment: datetime) -> str:
    seconds = (moment - timezone.now()).total_seconds()
    units = [(172_800, 86_400, "days"), (3600, 3600, "h"), (60, 60, "min"), (1, 1, "s")]
    for least, size, unit in units:
        if abs(seconds) >= least:
            amount = f"{abs(seconds) // size:,.0f} {unit}"
            return f"in {amount}" if seconds > 0 else f"{amount} ago"
    return "now" if seconds > 0 else "just now"


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def json_text(value: Any) -> str:
    return storable(json.dumps(value, indent=2, ensure_ascii=False))


_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+"?)(:)?|-?\d[\d.eE+-]*|true|false|null')


def _highlight(token: re.Match[str]) -> str:
    kind = "key" if token[2] else "text" if token[1] else "literal"
    return f'<span class="json-{kind}">{escape(token[1] or token[0])}</span>{token[2] or ""}'


def json_html(value: Any) -> SafeString:
    text = json_text(value)
    # Only punctuation and white space lie between tokens, so all of the user's text is escaped.
    html = _TOKEN.sub(_highlight, text[:MAX_JSON_CHARACTERS])
    if len(text) > MAX_JSON_CHARACTERS:
        html += f"\n… and {len(text) - MAX_JSON_CHARACTERS:,} more characters"
    return mark_safe(html)
