from django.contrib import admin

from factory.keys.models import Keyring
from factory.ui.admin import ReadOnlyAdmin


@admin.register(Keyring)
class KeyringAdmin(ReadOnlyAdmin):
    list_display = fields = ["current", "older", "retired", "proposed", "proposed_at", "objector"]
    list_filter = ["proposed_at"]
    search_fields = ["current"]
