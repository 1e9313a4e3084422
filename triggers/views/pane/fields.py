"""The pane's controls. Each cleans a value alike whether or not it has been through a browser."""

import re
from datetime import datetime
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


class Line(forms.CharField):
    """A browser drops the line breaks from a one-line box."""

    def to_python(self, value: Any) -> str:
        return re.sub(r"[\r\n]", "", super().to_python(value) or "")


class Text(forms.CharField):
    """A box that grows with what is typed."""

    def __init__(self, attrs: dict[str, Any] | None = None, **options: Any) -> None:
        widget = forms.Textarea({"rows": 1, **(attrs or {})})
        super().__init__(widget=widget, required=False, **options)

    def to_python(self, value: Any) -> str:
        return re.sub(r"\r\n?", "\n", super().to_python(value) or "")


class WallTime(forms.Field):
    """A date and time as a clock shows it, in no zone."""

    widget = forms.DateTimeInput({"type": "datetime-local", "max": "9999-12-31T23:59"})

    def to_python(self, value: Any) -> datetime | None:
        try:
            time = datetime.fromisoformat(value) if value else None
        except ValueError:
            raise forms.ValidationError("Enter both a date and a time.") from None
        if time and time.tzinfo:
            raise forms.ValidationError("Enter the time without a zone.")
        return time


class Numbers(Line):
    """Such as "6, 9-12"."""

    def __init__(self, highest: int, example: str, **options: Any) -> None:
        widget = forms.TextInput({"placeholder": f"Such as {example}"})
        super().__init__(widget=widget, required=False, max_length=500, **options)
        self.highest, self.example = highest, example

    def clean(self, value: Any) -> list[int]:
        numbers: set[int] = set()
        text = re.sub(r"\s*[-\N{EN DASH}]\s*", "-", super().clean(value))
        for part in re.findall(r"[^\s,;]+", text):
            ends = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)
            if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= self.highest:
                raise forms.ValidationError(
                    f"Enter numbers from 0 to {self.highest}, such as {self.example}, "
                    f"not '{part[:20]}'."
                )
            numbers.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
        return sorted(numbers)


class Boxes(forms.Widget):
    """A box for each value, and always an empty one at the end for the next."""

    use_fieldset = True

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return data.getlist(name)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        values = value if value and not value[-1] else [*value, ""]
        shared = self.build_attrs(self.attrs, attrs)
        id_, label = shared.pop("id"), shared.pop("aria-label")
        boxes = format_html_join(
            "",
            '<input name="{}" id="{}_{}" value="{}" aria-label="{} {}" placeholder="+ New"{}>',
            [(name, id_, n, each, label, n, flatatt(shared)) for n, each in enumerate(values, 1)],
        )
        return format_html('<div class="boxes">{}</div>', boxes)


class Lines(forms.Field):
    def __init__(self, each: str, *, strip: bool = True, **options: Any) -> None:
        super().__init__(widget=Boxes({"aria-label": each}), **options)
        self.line = Line(required=False, strip=strip)

    def to_python(self, value: Any) -> list[str]:
        return [text for each in value if (text := self.line.clean(each))]


class LongSelect(forms.Select):
    """Django renders a template for each option, which is too slow for every keystroke."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = format_html_join(
            "",
            '<option value="{}"{}>{}</option>',
            [(each, " selected" * (each == value), label) for each, label in self.choices],
        )
        shared = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{}>{}</select>', name, shared, options)
