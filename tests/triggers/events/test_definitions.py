import pytest

from factory.errors import Refused
from tests.triggers.events.support import custom, saved, storage
from triggers import lifecycle
from triggers.kinds import read


def advanced(operator, values, key="data.x"):
    return custom(advancedFilters=[{"key": key, "operatorType": operator, "values": values}])


def problems(properties):
    kind, typed = read({"properties": properties})
    return " ".join(map(str, kind.check("t", typed, None)))


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        (storage(blobPathBeginsWith="/landing/shop/"), "/landing/blobs/shop/"),
        (storage(events=[]), "at least one event type"),
        (storage(events=["Microsoft.Storage.BlobRenamed"]), "BlobCreated"),
        (advanced("Equals", [1]), "StringIn"),
        (advanced("NumberIn", ["many"]), "must be a number"),
        (advanced("StringIn", []), "must not be empty"),
    ],
)
def test_what_could_never_work_is_refused(shop, properties, message):
    with pytest.raises(Refused, match=message):
        saved(shop, properties)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        (storage(blobPathEndsWith="*.csv"), "Did you mean '.csv'?"),
        (storage(blobPathBeginsWith=""), "every file"),
        (storage(blobPathEndWith=".csv"), "Did you mean 'blobPathEndsWith'?"),
        (advanced("BoolEquals", [True], key="final"), "Did you mean 'data.final'?"),
        (advanced("IsNotNull", []), "Data Factory does not offer it"),
        (advanced("NumberIn", list(range(6))), "the 5 that Azure allows"),
    ],
)
def test_likely_mistakes_are_warned_of(properties, message):
    assert message in problems(properties)


def test_the_usual_definitions_are_clean():
    assert problems(storage()) == problems(advanced("StringIn", ["a"])) == ""


@pytest.mark.parametrize("kind", [storage, custom])
def test_a_trigger_with_an_empty_scope_loads_but_does_not_start(shop, kind):
    with pytest.raises(Refused, match="must name a storage account or a topic"):
        lifecycle.start(saved(shop, kind(scope="")))
