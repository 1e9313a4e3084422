"""Which days of a calendar are working days. Days are ordinals."""

import json
from datetime import date
from functools import lru_cache

from triggers.schedule.calendars import holidays
from triggers.schedule.calendars.definition import Spec
from triggers.schedule.recurrence.days import WeekDay

FURTHEST_ROLL = 366
_WEEK_DAYS = list(WeekDay)


class WorkingDays:
    """It has no working day outside `years`, where its holidays are not known."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._closed = spec, dict[int, dict[int, str]]()
        every = range(holidays.FIRST_YEAR, holidays.LAST_YEAR + 1)
        self.years = holidays.known_years(spec.place) if spec.place else every
        self.days = range(*(date(n, 1, 1).toordinal() for n in (self.years.start, self.years.stop)))

    def why_closed(self, day: int) -> str:
        """Nothing for a working day."""
        if day not in self.days:
            return "its holidays are not known"
        year = date.fromordinal(day).year
        if year not in self._closed:
            self._closed[year] = self._closed_in(year)
        return self._closed[year].get(day, "")

    def nearest(self, day: int, step: int) -> int | None:
        """The day itself if it is a working day, or else the next one in that direction."""
        days = range(day, day + step * (FURTHEST_ROLL + 1), step)
        return next((each for each in days if not self.why_closed(each)), None)

    def _closed_in(self, year: int) -> dict[int, str]:
        spec, days = self._spec, range(*(date(n, 1, 1).toordinal() for n in (year, year + 1)))
        known = holidays.year(spec.place, year) if spec.place else None
        if known and spec.weekend is None:
            closed = dict.fromkeys(known.weekends - known.worked, "weekend")
        else:
            weekend = [WeekDay.SATURDAY, WeekDay.SUNDAY] if spec.weekend is None else spec.weekend
            closed = {day: "weekend" for day in days if _WEEK_DAYS[day % 7] in weekend}
        if known:
            closed |= {day: name for day, name in known.names.items() if day not in known.worked}
        closed |= {each.date.toordinal(): each.name or "closed day" for each in spec.closed}
        opened = {each.date.toordinal() for each in spec.open}
        return {day: closed[day] for day in days if day in closed and day not in opened}


@lru_cache(maxsize=256)
def working_days(spec: str) -> WorkingDays:
    """Of a calendar's JSON."""
    return WorkingDays(Spec.model_validate(json.loads(spec)))


def spelled(day: int) -> str:
    when = date.fromordinal(day)
    return f"{when:%a} {when.day} {when:%b %Y}"
