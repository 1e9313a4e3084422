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
    ("wait", "clock"): "queued waiting pending retrying gathered",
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


def _twin(shown: datetime) -> datetime:
    return shown.replace(fold=1 - shown.fold)


def is_repeated(shown: datetime) -> bool:
    """Whether the clock of its zone shows this time twice, as it does when it is set back."""
    return shown.utcoffset() != _twin(shown).utcoffset()


def _zone(shown: datetime) -> str:
    # A zone that is set back for good may keep its name.
    same_name = is_repeated(shown) and shown.tzname() == _twin(shown).tzname()
    return f"{shown:%z}" if same_name else f"{shown:%Z}"


def _wall(shown: datetime, precision: str) -> str:
    return shown.replace(tzinfo=None).isoformat(" ", precision)


def stamp(moment: datetime, precision: str = "seconds") -> str:
    """A time in the viewer's zone, which is named only where the clock shows that time twice."""
    shown = local(moment)
    return _wall(shown, precision) + (f" {_zone(shown)}" if is_repeated(shown) else "")


def span_ends(start: datetime, end: datetime) -> tuple[str, str]:
    """Both ends of a span. They name their zones if the clock was changed at or between them."""
    first, last = local(start), local(end)
    precision = "seconds" if first.second or last.second else "minutes"
    since, until = _wall(first, precision), _wall(last, precision)
    if first.date() == last.date():
        until = until.partition(" ")[2]
    if first.utcoffset() != last.utcoffset() or is_repeated(first) or is_repeated(last):
        return f"{since} {_zone(first)}", f"{until} {_zone(last)}"
    return since, until


def span(start: datetime, end: datetime) -> str:
    return " to ".join(span_ends(start, end))


_UTC_TIME = re.compile(r"(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?Z(?=[.,]?(?: |$))")


def in_zone(sentence: str) -> str:
    """Stored reasons give times in UTC. Those inside quotes or paths are data, and stay."""

    def shown(found: re.Match[str]) -> str:
        try:
            moment = local(datetime.fromisoformat(found[0]))
        except ValueError:
            return found[0]
        return f"{_wall(moment, 'seconds').removesuffix(':00')} {_zone(moment)}"

    return _UTC_TIME.sub(shown, sentence)


def duration(length: timedelta) -> str:
    """The two largest units, as in "3m 05s"."""
    seconds = abs(length.total_seconds())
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
