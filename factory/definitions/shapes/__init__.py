"""Typed models of what definitions may say. Forms and the checks of keys are derived from them."""

from factory.definitions.shapes.catalog import activity_types, dataset_types, linked_service_types
from factory.definitions.shapes.forms import settings_of, settings_of_activity
from factory.definitions.shapes.setting import Control, Offer, Setting
from factory.definitions.shapes.writing import (
    new_activity,
    new_dataset,
    new_linked_service,
    settle,
    settle_activity,
)

__all__ = [
    "Control",
    "Offer",
    "Setting",
    "activity_types",
    "dataset_types",
    "linked_service_types",
    "new_activity",
    "new_dataset",
    "new_linked_service",
    "settings_of",
    "settings_of_activity",
    "settle",
    "settle_activity",
]
