"""Choosing a dataset's folder or file."""

from itertools import accumulate

from django.http import HttpResponse

from factory.connectors.errors import PathNotFound
from factory.connectors.exploring import Listing
from factory.connectors.files.datasets import CONTAINER_KEYS, LEGACY_TYPES
from factory.connectors.files.stores.base import join
from factory.definitions import kinds
from factory.definitions.base import member
from factory.definitions.documents import Steps
from factory.errors import Refused
from factory.ui.json_patch import at
from factory.views.authoring.choices.pane import Pane
from factory.views.authoring.choices.patch import Patch, literal, plain
from factory.views.authoring.choices.subject import SETTINGS, End

# By how the type of a location or of a linked service starts. Other stores have only folders.
_CONTAINERS = {
    "azureblobfs": "fileSystem",
    "azureblob": "container",
    "azurestorage": "container",
    "amazons3": "bucketName",
    "googlecloudstorage": "bucketName",
    "oraclecloudstorage": "bucketName",
}


class Layout:
    """The members in which a dataset says where its files are."""

    def __init__(self, end: End, service_type: str) -> None:
        is_legacy = end.type.lower() in LEGACY_TYPES
        self.steps: Steps = SETTINGS if is_legacy else (*SETTINGS, "location")
        self.written = at(end.document, self.steps)
        self.has_key = end.type.lower() == "amazons3object"  # for both folder and file
        store = str(member(self.written, "type") or service_type).lower()
        usual = [key for start, key in _CONTAINERS.items() if store.startswith(start)]
        usual = ["bucketName"] * self.has_key if is_legacy else usual
        present = [key for key in CONTAINER_KEYS if member(self.written, key)]
        self.container = next(iter(present + usual), "")

    @property
    def folder(self) -> str:
        """As far as it is known without a run."""
        container = plain(member(self.written, self.container))
        if self.container and not container:
            return ""
        folder = plain(member(self.written, "folderPath"))
        if self.has_key:
            folder = plain(member(self.written, "key")).rpartition("/")[0]
        return f"{container}/{folder}"

    def patch(self, folder: str, file: str) -> Patch:
        chosen = {}
        if self.container:
            chosen[self.container], _, folder = folder.partition("/")
            if not chosen[self.container]:
                raise Refused("Open a container first. A dataset's files must be in one.")
        if self.has_key:
            chosen["key"] = join(folder, file)
        else:
            chosen |= {"folderPath": folder, "fileName": file}
        return {(*self.steps, key): literal(text) or None for key, text in chosen.items()}


def browse(pane: Pane) -> HttpResponse | None:
    pane.template, pane.title = "location", "Choose a file or folder"
    pane.subject.own(kinds.DATASET)
    end = pane.subject.service()
    if not pane.ask(end):
        return None
    layout, sent = Layout(end, pane.subject.service_type(end)), pane.request.POST
    pane.context["folder"] = folder = join(sent.get("open", sent.get("folder", "")))
    if "file" in sent or "here" in sent:
        with pane.refusals():
            if "\\" in (file := pane.posted("file")):
                raise Refused("A dataset cannot name a file that has a backslash in its name.")
            return pane.write(layout.patch(folder, file), f"Chose {join(folder, file) or '/'}.")
    wanted = "" if "open" in sent else pane.posted("filter")

    def listing_of(folder: str) -> Listing:
        names = folder.split("/") if folder else []
        trail = zip(names, accumulate(names, join), strict=True)
        pane.context |= {"folder": folder, "trail": [*trail], "filter": wanted}
        return pane.explorer.entries(end.document, folder, pane.values.arguments(end), wanted)

    is_opening = "open" not in sent and "folder" not in sent
    try:
        pane.context["listing"] = listing_of(join(layout.folder) if is_opening else folder)
    except PathNotFound:
        if not (is_opening and pane.context["folder"]):
            raise
        pane.context["listing"] = listing_of("")
    pane.context["can_choose"] = pane.context["folder"] or not layout.container
    return None
