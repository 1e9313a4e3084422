"""Listing, creating and downloading factories."""

import io

from django import forms
from django.db.models import Count, Q
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from factory.access import visible
from factory.access.roles import Forbidden, Role, demand, has_role, role_in
from factory.catalog import export, factories
from factory.connectors import folders
from factory.definitions import kinds
from factory.models import Factory
from factory.ui.pages import go, page, posted, refusals_in


class FactoryForm(forms.Form):
    name = forms.CharField(label="Factory name", widget=forms.TextInput({"autofocus": True}))
    sandbox = forms.BooleanField(
        label="Keep it in a sandbox",
        initial=True,
        required=False,
        help_text="It reaches nothing that its definitions name: storage is a local folder and "
        "databases are SQLite files. Only an admin can turn off a sandbox.",
    )

    def for_user(self, user: object) -> None:
        self.user = user
        self.by_admin = has_role(user, Role.ADMIN)
        self.fields["sandbox"].disabled = not self.by_admin

    def clean_name(self) -> str:
        """By the name alone, so that a refusal does not tell whether such a factory exists."""
        name: str = self.cleaned_data["name"]
        try:
            demand(self.user, Role.EDITOR, name)
        except Forbidden as refusal:
            raise forms.ValidationError(refusal.message) from None
        return name


@page(Role.VIEWER, anywhere=True)
def home(request: HttpRequest) -> HttpResponse:
    names = list(visible.factories(request.user).values_list("name", flat=True)[:2])
    return redirect(f"/factories/{names[0]}/") if len(names) == 1 else redirect("factories")


@page(Role.VIEWER, anywhere=True)
def index(request: HttpRequest) -> HttpResponse:
    counts = {
        f"{kind}_count": Count("definitions", filter=Q(definitions__kind=kind))
        for kind in kinds.USED
    }
    found = visible.factories(request.user).annotate(**counts).order_by("name")
    rows = [(each, role_in(request.user, each)) for each in found]
    absent = set(getattr(request.user, "in_factories", ())) - {each.name.lower() for each in found}
    may_create = any(has_role(request.user, Role.EDITOR, name) for name in (None, *absent))
    context = {"factories": rows, "absent": sorted(absent), "may_create": may_create}
    return render(request, "factory/factories.html", context)


@page(Role.EDITOR, anywhere=True)
def create(request: HttpRequest) -> HttpResponse:
    form = FactoryForm(posted(request))
    form.for_user(request.user)
    if form.is_valid():
        with refusals_in(form, "name"):
            factory = factories.create(**form.cleaned_data, by_admin=form.by_admin)
            message = f"Created {factory}. {folders.whereabouts(factory.name)}".strip()
            return go(request, reverse("pipelines", args=[factory.name]), message)
    return render(request, "factory/create.html", {"form": form})


@page(Role.VIEWER)
def download(request: HttpRequest, factory: Factory) -> FileResponse:
    archive = io.BytesIO(export.to_zip(factory, for_admin=has_role(request.user, Role.ADMIN)))
    return FileResponse(archive, as_attachment=True, filename=f"{factory.name}.zip")
