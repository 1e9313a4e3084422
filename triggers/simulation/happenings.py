"""The file of `simulate --events`: what happens from outside, and when."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from factory.connectors.files.stores.base import join
from factory.definitions import documents
from factory.definitions.base import Json, member
from factory.definitions.documents import Unreadable
from factory.definitions.sources.trees import Spot
from factory.definitions.times import parse_time
from factory.errors import Refused
from triggers.simulation.world import World


@dataclass(frozen=True)
class Happening:
    time: datetime
    place: str  # a file's path, or a topic
    content: bytes | Json

    def happen(self, world: World) -> None:
        if isinstance(self.content, bytes):
            world.write(self.place, self.content)
        else:
            world.events.post(self.place, self.content)


def read(path: Path, world: World) -> list[Happening]:
    """In order of time. All are checked before the first happens."""
    try:
        text = Spot.on_disk(path).text()
        lines = filter(str.strip, text.splitlines())
        listed = (
            list(map(documents.parse, lines)) if path.suffix == ".jsonl" else documents.parse(text)
        )
    except Unreadable as error:
        raise Refused(f"{path}: {error}") from None
    found = []
    for number, each in enumerate(listed if isinstance(listed, list) else [listed], 1):
        try:
            found.append(_happening(each, path.parent, world))
        except (OSError, Refused, ValueError) as error:
            raise Refused(f"{path}, event {number}: {error}") from None
    return sorted(found, key=lambda each: each.time)


def _happening(given: Any, folder: Path, world: World) -> Happening:
    when, topic = (
        member(given, a) or member(given, b)
        for a, b in (("eventTime", "time"), ("topic", "source"))
    )
    if not when:
        raise Refused("It needs an eventTime.")
    if not isinstance(file := member(given, "file"), str):
        if not isinstance(topic, str):
            raise Refused("It needs a topic, or a file.")
        world.events.read(topic, given)
        return Happening(parse_time(when), topic, given)
    text, original = member(given, "text"), member(given, "copyOf")
    if isinstance(text, str) == isinstance(original, str) or join(file).count("/") < 2:
        raise Refused(
            "A file needs a path such as account/container/name, and either text or copyOf."
        )
    return Happening(
        parse_time(when), file, (folder / original).read_bytes() if original else text.encode()
    )
