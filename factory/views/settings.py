"""A factory's settings: its sandbox, global parameters and deletion."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from factory.access import azure_permits, factory_roles
from factory.access.roles import Role, demand, has_role
from factory.catalog import bindings, export, factories, mocks
from factory.definitions import kinds, secrets
from factory.definitions.base import Json, member
from factory.definitions.global_parameters import declared_in
from factory.definitions.values import ValueType, coerce
from factory.models import Binding, Factory
from factory.ui.fields import JSONField
from factory.ui.formats import json_text
from factory.ui.pages import done, go, page, posted, refusals_in
from factory.views import conflicts


class GlobalsForm(forms.Form):
    declared = JSONField(
        20,
        label="Global parameters",
        help_text='For example {"environment": {"type": "string", "value": "test"}}',
    )

    def __init__(self, data: QueryDict | None, stored: Json) -> None:
        super().__init__(data, initial={"declared": json_text(stored)})
        self.stored = stored

    def clean_declared(self) -> object:
        """A value must fit its type, unless it was loaded so and is left alone."""
        declared = self.cleaned_data["declared"]
        for name, each in declared.items() if isinstance(declared, dict) else ():
            if each != self.stored.get(name) and (reason := _misfit(each)):
                raise forms.ValidationError(f"The value of '{name}' {reason}.")
        return declared


def _misfit(declaration: object) -> str:
    try:
        kind = ValueType(member(declaration, "type"))
    except ValueError:
        return ""  # saving says what is wrong with a type
    try:
        if (value := member(declaration, "value")) != secrets.MASK:
            coerce(kind, value)
    except ValueError as error:
        return str(error)
    return ""


class DeleteForm(forms.Form):
    name = forms.CharField(
        label="Type the factory's name to confirm",
        widget=forms.TextInput({"autocomplete": "off", "autofocus": True}),
    )


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory) -> HttpResponse:
    context = {
        "may_delete": has_role(request.user, factories.role_to_delete(factory), factory),
        "members": partial(factory_roles.members, factory.name),  # read only for an admin
        "permit": azure_permits.of(factory),
        # Unlike a linked service, a Synapse pool has no page to be bound from.
        "has_pools": factory.definitions.filter(kind__in=kinds.ON_POOLS).exists(),
        "cautions": export.cautions(factory),
        "globals": declared_in(secrets.mask(factory.document)),
        "bindings": [
            (each, bindings.shown(each.target)) for each in factory.bindings.order_by("key")
        ],
        "mocks": [
            (each, secrets.mask(mocks.outcome_of(each)))
            for each in factory.mocks.order_by("pipeline_key", "activity_key")
        ],
    }
    return render(request, "factory/settings.html", context)


@page(Role.ADMIN)
@require_POST
def sandbox(request: HttpRequest, factory: Factory) -> HttpResponse:
    wanted = request.POST.get("sandbox") != "off"
    factories.set_sandbox(factory, wanted, drop_mocks=request.POST.get("mocks") == "remove")
    message = f"{factory} is {'now' if wanted else 'no longer'} a sandbox."
    if left_out := factory.bindings.filter(hold=Binding.Hold.LEFT_OUT).order_by("key"):
        message += f" It leaves out the bindings of {', '.join(map(str, left_out))}."
    return go(request, reverse("factory-settings", args=[factory.name]), message)


@page(Role.EDITOR)
def global_parameters(request: HttpRequest, factory: Factory) -> HttpResponse:
    form = GlobalsForm(posted(request), declared_in(secrets.mask(factory.document)))
    etag, mine = factory.etag, request.POST.get("declared", "")
    if form.is_valid():
        mine = json_text(form.cleaned_data["declared"] or {})
    conflict = conflicts.find(request, etag, form.initial["declared"], mine)
    if form.is_valid() and not (conflict and conflict.is_new):
        with refusals_in(form):
            factories.set_globals(factory, form.cleaned_data["declared"], etag=etag)
            return done(request, "Saved the global parameters.")
    context = {"form": form, "etag": etag, "conflict": conflict}
    return render(request, "factory/globals.html", context)


@page(Role.EDITOR)
def delete(request: HttpRequest, factory: Factory) -> HttpResponse:
    demand(request.user, factories.role_to_delete(factory), factory)
    form = DeleteForm(posted(request))
    if form.is_valid():
        if form.cleaned_data["name"] == factory.name:
            whereabouts = factories.delete(factory, by=request.user)
            return go(request, reverse("factories"), f"Deleted {factory}. {whereabouts}".strip())
        form.add_error("name", f"Type {factory} to delete it.")
    return render(request, "factory/delete.html", {"form": form})
