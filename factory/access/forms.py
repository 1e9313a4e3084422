import json
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.utils import timezone

from factory.access import factory_roles, tokens
from factory.access.models import FACTORY_ROLES, User
from factory.access.roles import Role
from factory.definitions.vaults import host_in
from factory.errors import Refused
from factory.models import Factory

ROLE_CHOICES = {
    Role.VIEWER: "Viewer: sees definitions and history",
    Role.OPERATOR: "Operator: also runs, cancels, reruns, starts and stops",
    Role.EDITOR: "Editor: also changes definitions",
    Role.ADMIN: "Admin: also manages access, secrets, bindings and sandboxes",
}


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match.",
    }


class UserForm(forms.ModelForm):  # type: ignore[type-arg]
    role = forms.ChoiceField(
        label="General role",
        choices=[("", "None: sees only the factories chosen below"), *ROLE_CHOICES.items()],
        widget=forms.RadioSelect,
        initial=Role.VIEWER,
        required=False,
    )
    drawn_from = forms.CharField(widget=forms.HiddenInput, required=False)

    class Meta:
        model = User
        fields = ["username", "is_active", "role"]
        labels = {"is_active": "May sign in"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        held = factory_roles.stored(self.instance) if self.instance.pk else {}
        self.held = {name.lower(): role for name, role in held.items()}
        present = {name.lower(): name for name in Factory.objects.values_list("name", flat=True)}
        self.names = dict(sorted(({name.lower(): name for name in held} | present).items()))
        for key, name in self.names.items():
            self.fields[f"in-{key}"] = forms.ChoiceField(
                label=name if key in present else f"{name} (no such factory now)",
                choices=[("", "The general role"), *FACTORY_ROLES],
                initial=self.held.get(key, ""),
                required=False,
            )
        if self.instance.is_managed:
            self.fields["role"].help_text = "The provider of single sign-on sets these roles."
            for name in ("role", *(f"in-{key}" for key in self.names)):
                self.fields[name].disabled = True
        self.initial["drawn_from"] = self._state()

    def _state(self) -> str:
        user = self.instance
        roles = None if user.is_managed else (user.role, sorted(self.held.items()))
        return json.dumps([user.username, user.is_active, roles])

    def own_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.Meta.fields]

    def factory_fields(self) -> list[forms.BoundField]:
        return [self[f"in-{key}"] for key in self.names]

    @property
    def in_factories(self) -> dict[str, str]:
        """A role stays if the form was drawn before its factory was there."""
        sent = {
            key: self.cleaned_data.get(f"in-{key}")
            for key in self.names
            if f"in-{key}" in self.data
        }
        return {self.names[key]: role for key, role in (self.held | sent).items() if role}

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("drawn_from") not in ("", self.initial["drawn_from"]):
            raise forms.ValidationError(
                "Someone has changed this user since you opened the form, and saving would undo "
                "that. Cancel, and open it again."
            )
        try:
            factory_roles.checked(self.cleaned_data.get("role", ""), self.in_factories)
        except Refused as refusal:
            self.add_error("role", refusal.message)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it. The audit log shows this.")
    role = forms.ChoiceField(
        choices={Role.PUBLISHER: "Publisher: only posts events", **ROLE_CHOICES},
        widget=forms.RadioSelect,
        initial=Role.OPERATOR,
    )
    factory = forms.ModelChoiceField(
        Factory.objects.order_by("name"),
        to_field_name="name",
        required=False,
        empty_label="All factories",
    )
    days = forms.IntegerField(
        label="Expires after (days)",
        help_text="Leave it empty for a token that lasts until it is revoked.",
        min_value=1,
        max_value=tokens.MAX_DAYS,
        initial=90,
        required=False,
    )

    def issue(self) -> str:
        given: dict[str, Any] = self.cleaned_data
        return tokens.issue(
            given["name"],
            given["role"],
            factory=str(given["factory"] or ""),
            expires_at=timezone.now() + timedelta(given["days"]) if given["days"] else None,
        )


class SecretInput(forms.Textarea):
    """Takes a private key's many lines, and never sends a value back to the browser."""

    def format_value(self, value: object) -> None:
        return None

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        # When the form comes back with an error, the browser keeps the box that was typed in.
        kept = {"hx-preserve": "true"} if value else {}
        return super().get_context(name, value, {**(attrs or {}), **kept})


class SecretForm(forms.Form):
    name = forms.RegexField(
        r"^[A-Za-z0-9_-]+\Z",
        max_length=127,
        strip=True,
        help_text="The secretName of a Key Vault reference.",
        error_messages={"invalid": "Use letters, digits, hyphens and underscores."},
    )
    vault = forms.CharField(
        required=False,
        max_length=260,
        help_text="Only if two vaults hold this name: a vault's name or address, or its linked "
        "service's name.",
    )
    value = forms.CharField(
        max_length=25 * 1024,  # as in Key Vault
        strip=False,
        widget=SecretInput({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text="It is stored encrypted, and cannot be shown again.",
    )

    def clean_vault(self) -> str:
        written = str(self.cleaned_data["vault"])
        return (host_in(written) or written) if "." in written else written

    def clean_value(self) -> str:
        # Browsers send line breaks as CRLF, and a pasted value often ends in one.
        return str(self.cleaned_data["value"]).replace("\r\n", "\n").rstrip("\n")
