import textwrap
from collections import Counter
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.doctor.examination import examine
from factory.doctor.findings import Finding, Status
from factory.site import command
from factory.text import counted

_MARGIN = " " * 22


class Command(command.Command):
    help = "Check this set-up, and say how to mend it. It changes nothing."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the findings as JSON")

    def handle(self, *, json: bool, **_: Any) -> None:
        findings: list[tuple[str, Finding]] = []
        for each in examine():
            if each not in findings:
                findings.append(each)
                if not json:
                    self._show(*each)
        counts = Counter(finding.status for _, finding in findings)
        if json:
            rows = [{"subject": subject, **asdict(finding)} for subject, finding in findings]
            self.write_json({"ok": not counts[Status.FAILED], "findings": rows})
        if counts[Status.FAILED]:
            raise CommandError(f"Found {counted(counts[Status.FAILED], 'failure')}.")
        if not json:
            left = counts[Status.UNCHECKED]
            but = f", but {counted(left, 'check')} could not run" if left else ""
            self.stdout.write(f"Nothing failed{but}.")

    def _show(self, subject: str, finding: Finding) -> None:
        styles = {Status.OK: self.style.SUCCESS, Status.FAILED: self.style.ERROR}
        status = styles.get(finding.status, self.style.WARNING)(f"{finding.status:10}")
        text = textwrap.indent(f"{finding.message}\n{finding.remedy}", _MARGIN).strip()
        self.stdout.write(f"{status} {subject:10} {text}")
        self.stdout.flush()
