"""Model fields for users' JSON and text."""

import json
from typing import TYPE_CHECKING, Any

from django.db import models

from factory import encryption

if TYPE_CHECKING:
    AnyField = models.Field[Any, Any]
    TextField = models.TextField[str, str]
else:
    AnyField, TextField = models.Field, models.TextField


def storable(text: str) -> str:
    """Spell out what a database refuses in text: NUL and lone surrogates."""
    return text.replace("\0", "\\u0000").encode(errors="backslashreplace").decode()


class JSONTextField(AnyField):
    """JSON kept as text, since PostgreSQL's jsonb reorders keys and respells numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        if value is None:
            return None
        return storable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


class EncryptedJSONField(JSONTextField):
    """JSON that may hold secrets. It cannot be searched."""

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(encryption.decrypt(value))

    def get_prep_value(self, value: Any) -> str | None:
        text = super().get_prep_value(value)
        return None if text is None else encryption.encrypt(text)


class MessageField(TextField):
    """Text that may quote anything a user or a remote system sent."""

    def get_prep_value(self, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else super().get_prep_value(value)
