"""A part's input. It is written here, as a template for each cell makes a long mapping slow."""

from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from factory.definitions.shapes import Control
from factory.expressions.templates import is_expression
from factory.ui.formats import as_text
from factory.views.authoring.forms.parts import Look, Part
from factory.views.authoring.forms.values import escaped

_MOST_LINES = 12


class PartWidget(forms.Widget):
    def __init__(self, part: Part, drawn: str) -> None:
        super().__init__()
        self.part, self.drawn = part, drawn

    def __deepcopy__(self, memo: Any) -> "PartWidget":
        return self

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        part, text = self.part, value or ""
        own = self._attributes(name, text)
        if part.is_list:
            return format_html('<input type="hidden" value=""{}>', flatatt(own))
        if part.look is Look.FLAG:
            own |= {"value": text, "checked": text == "true"}
            return format_html('<input type="checkbox"{}>', flatatt(own))
        if part.look is Look.CHOICE:
            return format_html("<select{}>{}</select>", flatatt(own), self._options(text))
        own |= {"placeholder": self._placeholder() or False, "spellcheck": "false"}
        if part.look in (Look.LINES, Look.JSON):
            least = 3 if part.setting.control is Control.LONG_TEXT else 1
            own["rows"] = max(least, min(text.count("\n") + 1, _MOST_LINES))
            return format_html("<textarea{}>\n{}</textarea>", flatatt(own), text)
        is_secret = part.look is Look.SECRET
        own |= {"type": "password" if is_secret else "text", "value": text}
        own["autocomplete"] = "new-password" if is_secret else "off"
        if not part.setting.choices:
            return format_html("<input{}>", flatatt(own))
        spell = escaped if part.look is Look.CHARACTERS else str
        hints = format_html_join(
            "", '<option value="{}">', ([spell(e)] for e in part.setting.choices)
        )
        box = '<input list="{1}-hints"{0}><datalist id="{1}-hints">{2}</datalist>'
        return format_html(box, flatatt(own), part.id, hints)

    def _attributes(self, name: str, text: str) -> dict[str, Any]:
        part, setting = self.part, self.part.setting
        is_dynamic = setting.dynamic and is_expression(text)
        is_code = part.look in (Look.LINES, Look.JSON, Look.CHARACTERS) and setting.dynamic
        # Half a name, half a secret or half an activity's JSON must not be saved.
        is_whole = part.is_name or setting.control is Control.SECRET or not part.name.strip("/")
        return {
            "id": part.id,
            "name": name,
            "class": "mono dynamic"
            if is_dynamic
            else (is_code or part.look is Look.JSON) and "mono",
            "data-path": not part.is_key and part.path,
            "data-drawn": self.drawn,
            "data-whole": is_whole or part.look is Look.SECRET,
            "data-sought": part.is_sought,
            "aria-label": part.label or False,
            "aria-required": setting.required and "true",
            "aria-invalid": any(problem.is_error for problem in part.problems) and "true",
            "aria-describedby": bool(part.problems or setting.help) and f"{part.id}-notes",
        }

    def _placeholder(self) -> str:
        setting = self.part.setting
        if self.part.look is Look.CHARACTERS and isinstance(setting.default, str):
            return escaped(setting.default)
        return setting.placeholder or as_text(setting.default)

    def _options(self, text: str) -> SafeString:
        setting = self.part.setting
        options = {
            text if value.casefold() == text.casefold() else value: label
            for value, label in self.part.options.items()
        }
        if text and text not in options:
            options[text] = text
        if not (text and (setting.required or self.part.is_kept)):
            default = as_text(setting.default)
            nothing = "Select…" if setting.required or self.part.is_reference else "None"
            options = {"": f"Default ({default})" if default else nothing} | options
        rows = ((value, " selected" * (value == text), label) for value, label in options.items())
        return format_html_join("", '<option value="{}"{}>{}</option>', rows)
