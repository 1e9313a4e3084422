"""Installs the sample factory of factory/demo, which docs/demo.md tours."""

from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from factory.catalog import factories, load
from factory.connectors import folders
from factory.definitions import kinds
from factory.definitions.base import member
from factory.definitions.sources import Source, read_path
from factory.definitions.times import iso
from factory.expressions.zones import find_zone
from factory.models import Factory
from runs.lifecycle import create_run
from triggers import lifecycle

NAME = "demo"
DAYS_OF_HISTORY = 2

STOCK = """\
product,supplier,in_stock,wanted
Coffee beans,Roastery,14,40
Decaf beans,Roastery,9,8
Whole milk,Dairy,22,90
Butter,Dairy,11,25
Rye flour,Mill,60,50
Wheat flour,Mill,35,120
"""
DELIVERY = """\
product,quantity
Whole milk,68
Butter,14
"""
SPOILT_HOUR = """\
sold_at,store,product,price,quantity
{day} 13:05:00,Harbour,Espresso,2.40,2
{day} 13:20:00,Market,Croissant,2.20,three
{day} 13:45:00,Station,Flat white,3.60,1
"""


def install() -> None:
    """Add the demo and start it. A factory of its name, and any file, is left as it is."""
    if factories.find(NAME):
        return
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    source = _definitions(windows_from=today - timedelta(days=DAYS_OF_HISTORY))
    folders.set_aside(NAME)
    _write_files(yesterday=f"{today - timedelta(days=1):%Y-%m-%d}")
    with transaction.atomic():
        load.load(source, NAME, sandbox=True)
        factory = Factory.objects.named(NAME)
        create_run(factory.definitions.named(kinds.PIPELINE, "plan_orders"), {})
        for trigger in factory.triggers.order_by("id"):
            lifecycle.start(trigger)


def _definitions(windows_from: datetime) -> Source:
    source = read_path(Path(str(files("factory") / "demo")))
    for entry in source.entries:
        if entry.document and entry.document["properties"].get("type") == "TumblingWindowTrigger":
            zone = find_zone(member(source.settings, "triggers", entry.name, "timeZone") or "UTC")
            midnight = windows_from.replace(tzinfo=zone)
            midnight += timedelta(days=midnight < windows_from)  # so that it has all its hours
            entry.document["properties"]["typeProperties"]["startTime"] = iso(midnight)
    return source


def _write_files(yesterday: str) -> None:
    # Every other hour's file is made by the pipeline, so no window ever lacks one.
    contents = {
        "landing/reference/stock.csv": STOCK,
        f"landing/tills/{yesterday}/13.csv": SPOILT_HOUR.format(day=yesterday),
        "samples/dairy-0001.csv": DELIVERY,
        **{
            f"samples/counts/{shop}.csv": f"store,product,counted\n{shop},Butter,{count}\n"
            for shop, count in (("Harbour", 4), ("Market", 5), ("Station", 2))
        },
    }
    lake: Path = settings.STORAGE_ROOT / NAME / "lake"
    for folder in ("landing/deliveries", "landing/counts/monday"):
        (lake / folder).mkdir(parents=True, exist_ok=True)
    for name, text in contents.items():
        path = lake / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
