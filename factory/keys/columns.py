"""Where encrypted values are stored."""

from typing import Any

from django.apps import apps

from factory.fields import EncryptedJSONField


def encrypted() -> dict[Any, list[str]]:
    """Each model that has encrypted columns, with their names."""
    found = {
        model: [
            str(field.column)
            for field in model._meta.local_fields
            if isinstance(field, EncryptedJSONField)
        ]
        for model in apps.get_models()
    }
    return {model: columns for model, columns in found.items() if columns}
