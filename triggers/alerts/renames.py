"""Rules and open alerts go on watching what has been renamed."""

from django.utils import timezone

from factory.catalog.registry import Follower, Rename
from triggers.alerts.models import About, Alert, Failure


class Alerts(Follower):
    def follow(self, rename: Rename) -> None:
        if rename.kind not in About.values:
            return
        rules = list(rename.factory.alert_rules.order_by("id").select_for_update())
        for rule in rules:
            setattr(rule, rename.kind, rename.of(getattr(rule, rename.kind)))
            rule.save(update_fields=[rename.kind])
        alerts = Alert.objects.filter(rule__in=rules, about=rename.kind)
        failures = Failure.objects.filter(rule__in=rules, about=rename.kind)
        if rename.is_other_key:  # those of a deleted namesake
            alerts.filter(subject=rename.new_key, closed_at=None).update(closed_at=timezone.now())
        for findings in (alerts, failures):
            findings.filter(subject=rename.old_key).update(subject=rename.new_key)
