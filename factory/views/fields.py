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
