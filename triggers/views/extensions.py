"""What triggers add to the pages of the apps below. Every process imports this, so it is light."""

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from factory.models import Factory
from factory.views.extensions import Firings
from triggers import kinds
from triggers.models import Link, TriggerState


def next_firings(factory: Factory) -> Firings:
    """For the list of pipelines: the started trigger of each that is due first."""
    timed = [kind.type for kind in kinds.registered() if kind.timed]
    order = [F("trigger__next_at").asc(nulls_last=True), F("trigger__key").asc()]
    links = (
        Link.objects.filter(trigger__factory=factory, trigger__state=TriggerState.STARTED)
        .exclude(trigger__type__in=timed, trigger__next_at=None)
        .annotate(rank=Window(RowNumber(), partition_by="pipeline_key", order_by=order))
        .filter(rank=1)
        .values_list("pipeline_key", "trigger__type", "trigger__next_at", "trigger__name")
    )
    return {key: (due if kind in timed else None, name) for key, kind, due, name in links}
