"""A sandbox's data files. As with Preview data, what they hold is for editors."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from factory.access.roles import Role
from factory.connectors.files import glimpses, sandbox
from factory.connectors.files.sandbox import SandboxFiles
from factory.connectors.files.stores.base import join
from factory.definitions import limits
from factory.errors import Refused
from factory.models import Factory
from factory.ui.pages import done, go, page

ROWS = 200


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class PutForm(forms.Form):
    folder = forms.CharField(
        required=False,
        help_text="The storage account, the container and any folders, such as "
        "myaccount/landing. Those that are missing are made.",
        widget=forms.TextInput({"class": "mono", "list": "folders", "autocomplete": "off"}),
    )
    chosen = forms.Field(
        label="Files",
        help_text=f"Up to {limits.size(sandbox.UPLOAD_BYTES)} at a time.",
        widget=FilesInput({"data-max-bytes": sandbox.UPLOAD_BYTES}),
    )
    replace = forms.BooleanField(label="Replace files of the same name", required=False)


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    folder = join(request.GET.get("folder", ""))
    found = SandboxFiles(factory).entries(folder, request.GET.get("after", ""), ROWS + 1)
    names = folder.split("/") if folder else []
    context: dict[str, Any] = {
        "folder": folder,
        "above": [(name, "/".join(names[: n + 1])) for n, name in enumerate(names)],
        "entries": found[:ROWS],
        "page": {"next": found[ROWS - 1].name if found[ROWS:] else None},
    }
    return render(request, "factory/files.html", context)


@page(Role.EDITOR)
def put(request: HttpRequest, factory: Factory) -> HttpResponse:
    files = SandboxFiles(factory)
    if request.method != "POST":
        suggested = files.folders_of_datasets()
        folder = request.GET.get("folder") or (suggested[0] if len(suggested) == 1 else "")
        context = {"form": PutForm(initial={"folder": folder}), "suggested": suggested}
        return render(request, "factory/put_files.html", context)
    # A refusal is a toast: drawing the pane again would drop the chosen files.
    if not (chosen := request.FILES.getlist("chosen")):
        raise Refused("Choose a file.")
    folder = files.folder_meant_by(request.POST.get("folder", ""))
    files.put(folder, chosen, replace="replace" in request.POST)
    what = chosen[0].name if len(chosen) == 1 else f"{len(chosen)} files"
    url = f"{reverse('files', args=[factory.name])}?{urlencode({'folder': folder})}"
    return go(request, url, f"Uploaded {what}.")


@page(Role.EDITOR)
def download(request: HttpRequest, factory: Factory) -> FileResponse:
    path = join(request.GET.get("path", ""))
    return FileResponse(
        SandboxFiles(factory).open(path),
        as_attachment=True,
        filename=path.rpartition("/")[2],
        content_type="application/octet-stream",  # never a page of ours
    )


@page(Role.EDITOR)
def preview(request: HttpRequest, factory: Factory) -> HttpResponse:
    path = join(request.GET.get("path", ""))
    with SandboxFiles(factory).open(path) as file:
        return render(request, "factory/file.html", {"path": path, "glimpse": glimpses.of(file)})


@page(Role.EDITOR)
@require_POST
def remove(request: HttpRequest, factory: Factory) -> HttpResponse:
    path = request.GET.get("path", "")
    SandboxFiles(factory).remove(path)
    return done(request, f"Removed {path}.")
