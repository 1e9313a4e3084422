"""A factory's calendars: the list, one year of one, editing and importing."""

import json
from calendar import Calendar as Months
from datetime import date
from typing import Any
from zlib import crc32

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from factory.access.roles import Role
from factory.catalog import changes
from factory.definitions.base import Json
from factory.errors import Refused
from factory.models import Factory, key_of
from factory.text import counted, listed
from factory.ui.pages import done, go, page, posted, refusals_in
from triggers.schedule.calendars import files, holidays, store
from triggers.schedule.calendars.days import working_days
from triggers.schedule.calendars.definition import Spec, read_day
from triggers.schedule.models import Calendar
from triggers.schedule.recurrence.days import WeekDay


def _places() -> list[tuple[str, Any]]:
    groups = {"Countries": ("country", False), "Markets": ("market", True)}
    return [("", "None")] + [
        (
            label,
            [
                (f"{key} {code}", f"{name} ({code})")
                for code, name in holidays.names(markets=markets).items()
            ],
        )
        for label, (key, markets) in groups.items()
    ]


class DaysField(forms.CharField):
    def __init__(self, label: str, help_text: str) -> None:
        widget = forms.Textarea({"rows": 5, "class": "mono", "placeholder": "2027-12-24 A name"})
        super().__init__(label=label, help_text=help_text, widget=widget, required=False)

    def clean(self, value: Any) -> list[str]:
        days = []
        for number, line in enumerate(super().clean(value).splitlines(), 1):
            try:
                days += [str(read_day(line))] if line.strip() else []
            except ValueError as error:
                raise forms.ValidationError(f"Line {number} {error}.") from None
        return days


class CalendarForm(forms.Form):
    stamp = forms.CharField(required=False, widget=forms.HiddenInput)
    name = forms.CharField()
    place = forms.ChoiceField(label="Public holidays", required=False, choices=_places)
    subdivision = forms.CharField(required=False, help_text="A state or region, such as ENG or BY.")
    own_weekend = forms.BooleanField(label="Choose the weekend myself", required=False)
    weekend = forms.MultipleChoiceField(
        required=False,
        choices={day.value: day.value[:3] for day in WeekDay},
        widget=forms.CheckboxSelectMultiple({"class": "toggles"}),
    )
    closed = DaysField("Closed days", "One date on each line. A name may follow it.")
    open = DaysField("Open days", "These are working days, whatever else says so.")

    def document(self) -> Json:
        given = self.cleaned_data
        key, _, code = given["place"].partition(" ")
        stated = {key: code} | {name: given[name] for name in ("subdivision", "closed", "open")}
        weekend = {"weekend": given["weekend"]} if given["own_weekend"] else {}
        return {name: value for name, value in stated.items() if value} | weekend


class ImportForm(forms.Form):
    file = forms.FileField(
        help_text=f"An .ics file of all-day events, which recur for up to {files.YEARS_AHEAD} "
        "years, or a CSV file with a date and perhaps a name in each row."
    )
    are_open = forms.BooleanField(label="These are open days, not closed ones", required=False)


def _stamp(calendar: Calendar | None) -> str:
    return str(crc32(json.dumps(calendar.document).encode())) if calendar else ""


def _initial(calendar: Calendar | None) -> Json:
    spec = Spec.model_validate(calendar.document if calendar else {})
    place = spec.place
    return {
        "stamp": _stamp(calendar),
        "name": calendar and calendar.name,
        "place": place and f"{'market' if place.is_market else 'country'} {place.code}",
        "subdivision": spec.subdivision,
        "own_weekend": spec.weekend is not None,
        "weekend": [WeekDay.SATURDAY, WeekDay.SUNDAY] if spec.weekend is None else spec.weekend,
        "closed": "\n".join(map(str, spec.closed)),
        "open": "\n".join(map(str, spec.open)),
    }


def _summary(calendar: Calendar) -> str:
    spec = Spec.model_validate(calendar.document)
    parts = []
    if place := spec.place:
        name = holidays.names(markets=place.is_market)[place.code]
        parts.append(
            f"the holidays of {name}" + f" ({place.subdivision})" * bool(place.subdivision)
        )
    parts += ["weekends"] if spec.weekend is None else [f"{day}s" for day in spec.weekend]
    parts += [counted(len(spec.closed), "other day")] * bool(spec.closed)
    opened = f", but open on {counted(len(spec.open), 'day')}" * bool(spec.open)
    return f"Closed on {listed(parts)}{opened}" if parts else "Never closed"


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    users = store.users(factory)
    rows = [
        (each, _summary(each), users.get(each.key)) for each in factory.calendars.order_by("key")
    ]
    return render(request, "schedule/calendars.html", {"rows": rows})


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    calendar = store.find(factory, name)
    days, today = working_days(json.dumps(calendar.document)), timezone.localdate()
    asked = {str(each): each for each in days.years}
    year = asked.get(request.GET.get("year", ""), min(today.year, days.years[-1]))
    months = [
        (
            date(year, month, 1),
            [
                (day, days.why_closed(day.toordinal())) if day.month == month else (None, "")
                for day in Months().itermonthdates(year, month)
            ],
        )
        for month in range(1, 13)
    ]
    context = {
        "calendar": calendar,
        "summary": _summary(calendar),
        "users": store.users(factory).get(calendar.key),
        "year": year,
        "years": days.years,
        "last_year": days.years[-1],
        "today": today,
        "months": months,
        "named": [each for _, cells in months for each in cells if each[1] not in ("", "weekend")],
    }
    return render(request, "schedule/calendar.html", context)


@page(Role.EDITOR)
def edit(request: HttpRequest, factory: Factory, name: str = "") -> HttpResponse:
    calendar = store.find(factory, name) if name else None
    form = CalendarForm(posted(request), initial=_initial(calendar))
    form.fields["name"].disabled = calendar is not None
    if form.is_valid():
        name = form.cleaned_data["name"]
        for problem in store.problems(name, form.document()):
            field = problem.path if problem.path in form.fields else "subdivision"
            subject = "" if problem.path else "the calendar "
            form.add_error(field, f"{capfirst(subject + problem.message)}.")
    if form.is_valid():
        with refusals_in(form), transaction.atomic():
            changes.lock(factory)
            stored = factory.calendars.filter(key=key_of(name)).first()
            if _stamp(stored) != form.cleaned_data["stamp"]:
                raise Refused(
                    "Not saved, as someone else has changed this calendar. Open it again."
                    if calendar
                    else f"There is already a calendar named '{name}'."
                )
            store.save(factory, name, form.document())
            return go(request, reverse("calendar", args=[factory.name, name]), f"Saved {name}.")
    return render(request, "schedule/calendar_form.html", {"form": form, "calendar": calendar})


@page(Role.EDITOR)
def import_days(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    calendar, form = store.find(factory, name), ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals_in(form, "file"):
            file, are_open = form.cleaned_data["file"], form.cleaned_data["are_open"]
            days = files.read(file.name, file.read(files.MOST_BYTES + 1), timezone.localdate())
            return done(request, store.add_days(factory, name, days, are_open=are_open))
    return render(request, "schedule/calendar_import.html", {"form": form, "calendar": calendar})


@page(Role.EDITOR)
@require_POST
def delete(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    store.delete(factory, name)
    return go(request, reverse("calendars", args=[factory.name]), f"Deleted {name}.")
