"""Every form of every public definition, drawn and posted without a server."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest
from lxml import html

from factory.authoring import activities
from factory.definitions import secrets
from factory.definitions.base import json_path
from factory.definitions.documents import walk
from factory.definitions.shapes import Control
from factory.definitions.siblings import Siblings
from factory.definitions.sources import read_path
from factory.views.authoring.forms.inspector import KINDS
from factory.views.authoring.forms.parts import Look
from factory.views.authoring.forms.sheet import Sheet
from factory.views.authoring.forms.subjects import Subject, is_under
from tests.outside.material import material
from tests.support.sheets import as_posted

ROOT = material("factories")
FOLDERS = sorted({path.parent.parent for path in ROOT.rglob("*.json")})
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda at: str(at.relative_to(ROOT)))


def subjects_in(folder):
    entries = [each for each in read_path(folder).entries if each.kind in KINDS and each.document]
    siblings = Siblings(lambda kind: [(e.name, e.document) for e in entries if e.kind == kind])
    for entry in entries:
        document = secrets.mask(entry.document, siblings)
        yield Subject(entry.kind, document, siblings)
        for place in activities.everywhere(document):
            yield Subject(entry.kind, document, siblings, place.steps)


def drawn(sheet):
    boxes = (box.field.widget.render(box.name, box.initial) for box in sheet)
    return as_posted(html.fromstring(f"<div>{''.join(boxes)}</div>"))


def test_posting_every_tab_changes_nothing(folder):
    for subject in subjects_in(folder):
        before = json.dumps(subject.document)
        for settings in subject.tabs().values():
            sheet = Sheet(subject, settings, drawn(Sheet(subject, settings)))
            sheet.save()
            assert (sheet.changed_data, sheet.refusals, sheet.renames) == ([], {}, [])
        assert json.dumps(subject.document) == before


def another(part, text):
    if part.setting.control is Control.FLAG:
        return "false" if text == "true" else "true"
    return "[73]" if part.look is Look.JSON else "73"


def leaves(document, but):
    found = [(json_path("", at), each) for at, each in walk(document)]
    return [
        (path, repr(each))
        for path, each in found
        if not isinstance(each, dict | list) and not is_under(path, but)
    ]


def test_changing_a_field_changes_only_its_path(folder):
    tried = set()
    for subject in subjects_in(folder):
        sheet = Sheet(subject, subject.settings())
        for box in sheet:
            part = box.field.part
            case = (subject.kind, part.setting.label, part.look, type(part.value), len(part.steps))
            if part.is_name or part.is_reference or part.is_list or case in tried:
                continue
            tried.add(case)
            copy = replace(subject, document=deepcopy(subject.document))
            typed = {box.name: another(part, box.initial), f"drawn:{box.name}": box.field.drawn}
            edit = Sheet(
                copy, [e.setting for e in sheet.parts if part.name.startswith(e.name)], typed
            )
            edit.save()
            assert (edit.changed_data, edit.refusals) == ([box.name], {}), part.path
            assert copy.document != subject.document
            before, after = (leaves(each.document, part.path) for each in (subject, copy))
            # An object that is made to hold the value gets its type.
            known = dict(before)
            assert [e for e in after if e[0] in known or not e[0].endswith(".type")] == before
