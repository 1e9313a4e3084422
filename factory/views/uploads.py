"""Uploading definitions: choose a file, see the plan, and say yes."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.catalog import environments, factories, load, uploads
from factory.catalog.plans import Outdated
from factory.catalog.validate import Report
from factory.definitions import limits
from factory.definitions.sources import Source
from factory.errors import Refused
from factory.models import Upload
from factory.ui.pages import page, posted, refusals_in
from factory.views.factories import FactoryForm


class UploadForm(FactoryForm):
    file = forms.FileField(
        required=False,
        help_text="A zip of a Git-integration folder, an ARM export, or one definition's JSON.",
        widget=forms.FileInput({"accept": ".zip,.json"}),
    )
    prune = forms.BooleanField(label="Delete definitions that the file lacks", required=False)
    field_order = ["name", "file"]

    upload: Upload | None = None

    def clean_file(self) -> None:
        """A browser forgets the chosen file with each answer, so the server keeps it."""
        file, kept = self.cleaned_data["file"], forms.UUIDField(required=False)
        if file and file.size > limits.FILE_BYTES:
            limit = limits.size(limits.FILE_BYTES)
            raise forms.ValidationError(f"The file is larger than {limit}, the limit.")
        try:
            if file:
                self.upload = uploads.keep(file.name, file.read())
            elif key := kept.clean(self.data.get("kept")):
                self.upload = uploads.find(key)
            else:
                raise Refused("Choose a file.")
        except Refused as refusal:
            raise forms.ValidationError(refusal.message) from None
        self.fields["file"].help_text = ""

    def clean(self) -> None:
        """Only now is it known which environments there are. They bind, so an admin chooses."""
        try:
            names = environments.names_in(self.source) if self.upload and self.by_admin else []
        except Refused as refusal:
            raise forms.ValidationError(refusal.message) from None
        if not names:
            return
        factory = factories.find(self.cleaned_data.get("name", ""))
        usual = f"{factory.environment}, as before" if factory and factory.environment else "None"
        field = self.fields["environment"] = forms.ChoiceField(
            choices=[("", usual), *((name, name) for name in names)],
            required=False,
            help_text="It is laid over the top level of headrace.json, and remembered.",
        )
        try:
            self.cleaned_data["environment"] = field.clean(self.data.get("environment"))
        except forms.ValidationError as error:
            self.add_error("environment", error)

    @cached_property
    def source(self) -> Source:
        assert self.upload is not None
        return uploads.read(self.upload)

    def load(self, **options: Any) -> Report:
        given, upload = self.cleaned_data, self.upload
        assert upload is not None
        return load.load(
            self.source,
            given["name"],
            environment=given.get("environment") or None,
            # Updating a factory that is in use must not cut it off from its data.
            sandbox=given["sandbox"] and not factories.find(given["name"]),
            prune=given["prune"],
            may_bind=self.by_admin,
            origin=f"upload {upload.name}",
            **options,
        )


@page(Role.EDITOR, anywhere=True)
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(
        posted(request), request.FILES or None, initial={"name": request.GET.get("name")}
    )
    form.for_user(request.user)
    if form.is_valid() and "back" not in request.POST:
        with refusals_in(form):
            return _plan_or_load(request, form)
    return render(request, "factory/upload.html", {"form": form})


def _plan_or_load(request: HttpRequest, form: UploadForm) -> HttpResponse:
    context: dict[str, Any] = {"form": form}
    if agreed := request.POST.get("agreed"):
        try:
            report = form.load(agreed=agreed)
        except Outdated:
            context["is_outdated"] = True
        else:
            assert form.upload is not None
            form.upload.delete()
            loaded = vars(request)["factory"] = factories.find(form.cleaned_data["name"])
            return render(request, "factory/uploaded.html", {"report": report, "loaded": loaded})
    return render(request, "factory/upload_plan.html", context | {"report": form.load(dry=True)})
