from datetime import UTC, datetime
from functools import cache
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from factory.definitions import documents
from factory.ui import places


class JSONField(forms.CharField):
    """JSON, read by the rules that hold for definitions."""

    def __init__(self, rows: int, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})
        super().__init__(widget=widget, required=False, **options)

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return documents.parse(text) if text else None
        except documents.Unreadable as error:
            raise forms.ValidationError(f"This {error}.") from None


class MomentField(forms.DateTimeField):
    """A time typed in the viewer's zone, given in UTC."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.DateTimeInput({"type": "datetime-local"}), **options)

    def to_python(self, value: Any) -> datetime | None:
        try:
            moment: datetime | None = super().to_python(value)
            return moment and moment.astimezone(UTC)
        except OverflowError:
            raise forms.ValidationError("Enter a time in the years 1 to 9999.") from None


class ZoneInput(forms.TextInput):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        own = {"list": "zones", "data-zones": True, "autocomplete": "off", "spellcheck": "false"}
        return super().render(name, value, own | (attrs or {}), renderer) + _zone_list()


@cache
def _zone_list() -> SafeString:
    options = format_html_join("", '<option value="{}">{}</option>', places.suggestions())
    return format_html('<datalist id="zones" data-keep>{}</datalist>', options)


class ZoneField(forms.CharField):
    """A time zone, found by typing a city, a country or its own name."""

    def __init__(self, *, for_azure: bool = False, **options: Any) -> None:
        widget = ZoneInput({"placeholder": "Type a city"})
        super().__init__(widget=widget, max_length=100, **options)
        self.for_azure = for_azure

    def clean(self, value: Any) -> str:
        try:
            name: str = super().clean(value)
            return name and places.zone_named(name, for_azure=self.for_azure)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
