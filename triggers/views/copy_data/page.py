"""One page for all steps. A button leads to a new address, and any other change redraws it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django_htmx.http import replace_url

from factory.access.roles import Role
from factory.authoring.drafts import Drafts
from factory.errors import Refused
from factory.models import Factory
from factory.ui.pages import go, is_htmx, page
from triggers.views.copy_data.destination import Destination
from triggers.views.copy_data.review import Review
from triggers.views.copy_data.sheet import (
    Sheet,
    packed,
    recalled,
    remembered,
    with_answer,
    with_posted,
)
from triggers.views.copy_data.source import Source
from triggers.views.copy_data.step import Step
from triggers.views.copy_data.when import When

STEPS: dict[str, type[Step]] = {each.key: each for each in (Source, Destination, When, Review)}
_SERVICES = {Source.key: "source", Destination.key: "sink"}
_FOLDERS = {Source.key: "from-folder", Destination.key: "to-folder"}


@page(Role.EDITOR)
def show(request: HttpRequest, factory: Factory) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    key = given["step"] if given.get("step") in STEPS else Source.key
    drafts, folder = Drafts(factory, request.user), _FOLDERS.get(key, "")
    sheet = recalled(request, given.get("answers", ""), folder)
    if request.method != "POST":
        if (made := given.get("made")) and key in _SERVICES:
            sheet = remembered(request, with_answer(sheet, _SERVICES[key], made))
            return redirect(_address(request, key, sheet))
        return _draw(request, _walk(drafts, sheet, key))
    sheet = with_posted(sheet, given)
    if "open" in given and folder:
        sheet = with_answer(with_answer(sheet, "from-filter", ""), folder, given["open"])
        return go(request, _address(request, key, remembered(request, sheet)))
    if "look" in given:
        sheet = with_answer(sheet, "from-look", given["look"])
    remembered(request, sheet)
    order, wanted = list(STEPS), given.get("go", "")
    if wanted in order[: order.index(key)]:
        return go(request, _address(request, wanted, sheet))
    step = _walk(drafts, sheet, key)
    if wanted in STEPS and step.is_done:
        return go(request, _address(request, wanted, sheet))
    if "make" in given and isinstance(step, Review):
        try:
            address, said = step.make(
                given.get("name", "").strip(),
                given.get("digest", ""),
                publish=given["make"] == "publish",
                request_id=given.get("request", ""),
            )
            return go(request, address, said)
        except Refused as refusal:
            step.refusals = step.refusals or [refusal.message]
    response = _draw(request, step, tried=bool(wanted) or "make" in given)
    return replace_url(response, _address(request, step.key, sheet))


def _walk(drafts: Drafts, sheet: Sheet, wanted: str) -> Step:
    """That step, or an earlier one that is not done."""
    before = None
    for key, kind in STEPS.items():
        step = kind(drafts, sheet, before, is_shown=key == wanted)
        if key == wanted:
            break
        if not step.is_done:
            return kind(drafts, sheet, before, is_shown=True)
        before = step
    return step


def _draw(request: HttpRequest, step: Step, *, tried: bool = False) -> HttpResponse:
    order = list(STEPS)
    at = order.index(step.key)
    context = {
        "step": step,
        "steps": [(key, kind.title) for key, kind in STEPS.items()],
        "previous": order[at - 1] if at else "",
        "following": next(iter(order[at + 1 :]), ""),
        "answers": packed(step.sheet),
        "address": _address(request, step.key, step.sheet),
        "refusals": step.refusals + [step.missing] * (tried and bool(step.missing)),
        "tried": tried,
    }
    template = "form" if is_htmx(request) and request.method == "POST" else "page"
    return render(request, f"authoring/copy_data/{template}.html", context)


def _address(request: HttpRequest, key: str, sheet: Sheet) -> str:
    return f"{request.path}?{urlencode({'step': key, 'answers': packed(sheet)})}"
