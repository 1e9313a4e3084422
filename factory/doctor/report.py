"""Prints findings. It needs no settings, as they may be what is broken."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict

from django.core.management.color import color_style

from factory import escapes
from factory.doctor.findings import Finding, Status, failed, unchecked
from factory.text import counted

_MARGIN = " " * 22


def show(
    found: Iterable[tuple[str, Finding]], write: Callable[[str], object], *, as_json: bool
) -> str:
    """Returns the complaint with which the command must end, if any."""
    findings: dict[tuple[str, Finding], None] = {}
    for each in found:
        if each not in findings and not as_json:
            write(_text(*each))
        findings[each] = None
    counts = Counter(finding.status for _, finding in findings)
    failures, left = counts[Status.FAILED], counts[Status.UNCHECKED]
    if as_json:
        rows = [{"subject": subject, **asdict(finding)} for subject, finding in findings]
        write(escapes.dumps({"ok": not failures, "findings": rows}))
    elif not failures:
        write(f"Nothing failed{', but not all could be checked' if left else ''}.")
    return f"Found {counted(failures, 'failure')}." if failures else ""


def of_unusable_settings(error: BaseException) -> list[tuple[str, Finding]]:
    remedy = (
        "Run this as the user who owns the home, or give that file to Headrace's user."
        if isinstance(error, OSError)
        else "Mend that variable, or unset it."
    )
    return [
        ("settings", failed(str(error), remedy)),
        ("the rest", unchecked("The settings cannot be read.")),
    ]


def _text(subject: str, finding: Finding) -> str:
    style = color_style()
    styles = {Status.OK: style.SUCCESS, Status.FAILED: style.ERROR}
    status = styles.get(finding.status, style.WARNING)(f"{finding.status:10}")
    text = textwrap.indent(f"{finding.message}\n{finding.remedy}", _MARGIN).strip()
    return f"{status} {subject:10} {text}"
