from datetime import UTC, datetime
from typing import Any

from django import forms

from factory.definitions import documents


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
