"""One step: its columns and, on a POST only, a preview of its rows."""

from typing import TYPE_CHECKING, Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from factory.access.roles import Role, has_role
from factory.authoring.drafts import Drafts
from factory.connectors.errors import PathNotFound
from factory.dataflows.checks import check
from factory.dataflows.errors import FlowError
from factory.dataflows.plan.flow import Flow
from factory.dataflows.plan.steps import Step
from factory.dataflows.script.nodes import Parameter, walk
from factory.definitions import kinds
from factory.definitions.base import Json
from factory.definitions.documents import Steps
from factory.definitions.secrets import MASK
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.expressions.templates import is_expression
from factory.models import Factory
from factory.ui.formats import in_zone
from factory.ui.pages import page, posted
from factory.views.authoring.flows.page import masked
from factory.views.authoring.forms.data_flows import store_parameters
from factory.views.authoring.forms.parts import digest
from factory.views.authoring.forms.places import is_wrapped, write

if TYPE_CHECKING:
    from factory.dataflows.preview import Rows


class ValuesForm(forms.Form):
    """What an activity would give to these steps. An empty box means the default."""

    def __init__(
        self, data: QueryDict | None, flow: Flow, steps: list[Step], siblings: Siblings
    ) -> None:
        super().__init__(data)
        self._asked: dict[str, tuple[Steps, bool]] = {}
        nodes = (*flow.parameters, *(step.statement for step in steps))
        read = {x.name.lower() for node in nodes for x in walk(node) if isinstance(x, Parameter)}
        for each in (x for x in flow.parameters if x.field.name.lower() in read):
            name, type = each.field.name, each.field.type
            hint = "'text in quotes'" if type.kind == "string" else str(type)
            has_default = each.default is not None and MASK not in repr(each.default)
            self._ask(("parameters", name), f"${name}", has_default, hint)
        for step in (x for x in steps if not x.inputs):
            for place, declared in store_parameters(step.entry, siblings):
                default = declared["defaultValue"]
                has_default = not (default is None or is_wrapped(default) or is_expression(default))
                self._ask(place, f"{place[-1]} of {step.name}", has_default, "")

    def _ask(self, place: Steps, label: str, has_default: bool, hint: str) -> None:
        self._asked[key := f"v{digest(place)}"] = place, has_default
        attributes = {"class": "mono", "autocomplete": "off", "data-kept": True}
        box = forms.TextInput(attributes | {"placeholder": "Its default" if has_default else hint})
        self.fields[key] = forms.CharField(label=label, required=False, strip=False, widget=box)

    @property
    def is_complete(self) -> bool:
        return all(has or self.cleaned_data[key] for key, (_, has) in self._asked.items())

    def reference(self) -> Json:
        given: Json = {}
        for key, (place, has_default) in self._asked.items():
            if self.cleaned_data[key] or not (has_default or place[0] == "parameters"):
                write(given, place, self.cleaned_data[key])
        return given


@page(Role.VIEWER, post=Role.EDITOR)
def show(request: HttpRequest, factory: Factory, name: str) -> HttpResponse:
    if has_role(request.user, Role.EDITOR, factory):
        drafts = Drafts(factory, request.user)
        shown, siblings = drafts.shown(drafts.open(kinds.DATA_FLOW, name)), drafts.siblings()
    else:
        shown, siblings = factory.definitions.named(kinds.DATA_FLOW, name).shown, factory.siblings()
    checked, wanted = check(shown, masked(siblings)), request.GET.get("step", "").lower()
    flow, context = checked.flow, dict[str, Any](name=name)
    streams = {x.lower(): (step, x) for step in reversed(flow.steps) for x in step.outputs}
    if wanted not in streams:
        return render(request, "authoring/flows/step.html", context)
    step, stream = streams[wanted]
    try:
        steps = flow.upstream(step)
    except FlowError:
        steps = [step]
    form = ValuesForm(posted(request), flow, steps, siblings)
    context |= {"step": step, "stream": stream, "form": form}
    context |= {"columns": checked.columns.get(wanted), "starts": "start" in request.GET}
    if form.is_valid() and (form.is_complete or "asked" in request.POST):
        from factory.connectors.exploring import flows  # it brings every connector

        try:
            result = flows.preview(factory, siblings, name, flow, stream, form.reference())
            context |= _table(result.stream) | {
                "sampled": result.sampled,
                "limit": flows.SOURCE_ROWS,
            }
        except Refused as refusal:
            context["error"] = in_zone(refusal.message)
            context["lacks_file"] = refusal.code == PathNotFound.default_code
    return render(request, "authoring/flows/step.html", context)


def _table(result: "Rows") -> dict[str, Any]:
    names, rows = result.names, result.rows
    if result.marks:
        names = ["Marked", *names]
        rows = [[mark, *row] for mark, row in zip(result.marks, rows, strict=True)]
    return {"result": result, "columns": result.columns, "names": names, "rows": rows}
