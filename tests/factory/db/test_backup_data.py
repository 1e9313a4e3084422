"""Files that change while they are saved, and lists that must not be restored."""

import os
from datetime import UTC, datetime
from zipfile import BadZipFile, ZipFile

import pytest

from factory.catalog import factories
from factory.db.backup import items, packer, restore, unpacker
from factory.errors import Refused
from factory.models import Leftover


@pytest.fixture
def shop(home):
    for name in ("a/first", "b/second", "c/third"):
        (path := home / "storage/shop" / name).parent.mkdir(parents=True)
        path.write_text(name)
    return home / "storage/shop"


@pytest.fixture
def pack(tmp_path, monkeypatch):
    def pack(on_opening):
        """Gives the saved files' texts, and the flaws."""
        real = packer._open
        monkeypatch.setattr(packer, "_open", lambda place: on_opening(place) or real(place))
        with ZipFile(tmp_path / "backup.zip", "w") as archive:
            packing = packer.Packer(archive, tmp_path / "spare")
            files = [each for each in packing.finish() if each.kind == "file"]
            texts = {x.path.removeprefix("storage/shop/"): archive.read(x.content) for x in files}
        return texts, packing.flaws()

    return pack


def test_files_that_move_or_vanish_are_saved_as_they_end_up(shop, pack):
    def shuffle(place):
        if place.name == "second" and (shop / "c/third").exists():
            (shop / "c/third").rename(shop / "a/third")
            (shop / "a/first").write_text("again")
            place.unlink()

    assert pack(shuffle) == ({"a/first": b"again", "a/third": b"c/third"}, [])


def test_a_folder_that_never_rests_is_named(shop, pack):
    def add(place):
        (shop / "a" / os.urandom(8).hex()).touch()

    assert pack(add)[1] == ["storage/shop kept changing, so its files may not fit together."]


def test_a_file_that_is_being_written_is_left_out_and_named(shop, pack):
    class Growing:
        def __init__(self, place):
            self.file = place.open("r+b", buffering=0)
            self.fileno = self.file.fileno

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.file.close()

        def read(self, size):
            chunk = self.file.read(size)
            self.file.write(b"more")
            return chunk

    texts, flaws = pack(lambda place: place.name == "first" and Growing(place))
    assert list(texts) == ["b/second", "c/third"]
    assert "storage/shop/a/first was being written, so it is left out." in flaws


def test_an_unreadable_file_is_named_and_a_pipe_is_passed_over(shop, pack):
    def forbid(place):
        if place.name == "first":
            raise PermissionError(13, "Permission denied")

    os.mkfifo(shop / "pipe")
    texts, flaws = pack(forbid)
    assert list(texts) == ["b/second", "c/third"]
    assert flaws == ["storage/shop/a/first is left out: Permission denied."]


def item(path, kind="folder", content="", size=0):
    return items.Item(path, kind, content, size, 0o700, 0, 0.0)


@pytest.mark.parametrize(
    "listed",
    [
        [item("/etc/x")],
        [item("keys/x")],
        [item("storage")],
        [item("storage/..")],
        [item("storage/a"), item("storage/a/../../x")],
        [item("storage/a\0")],
        [item("storage/a", "link", "/tmp"), item("storage/a/x")],
        [item("storage/a"), item("storage/a", "link", "/tmp")],
        [item("storage/a", "device")],
        [item("storage/a", size="big")],
        [item(1)],
    ],
    ids=ascii,
)
def test_a_list_that_leads_outside_or_is_damaged_is_refused(tmp_path, listed):
    with ZipFile(tmp_path / "backup.zip", "w") as archive:
        items.write(archive, listed)
        with pytest.raises(BadZipFile):
            items.read(archive)


def test_a_deleted_factorys_restored_files_do_not_go_to_its_namesake(shop, transactional_db):
    Leftover.objects.create(key="shop", left_at=datetime(2020, 1, 1, tzinfo=UTC))
    restore._settle("/old/storage", [])
    factories.create("shop")
    assert not list(shop.glob("*/*"))


def test_data_that_does_not_fit_is_refused(home):
    with pytest.raises(Refused, match="The data needs"):
        unpacker.demand_room([item("storage/a", "file", size=2**62)])


def test_a_path_that_might_not_restore_is_named(shop, pack):
    shop.joinpath(*["n" * 250] * 13).mkdir(parents=True)
    [flaw] = pack(lambda place: None)[1]
    assert flaw.endswith("is left out: Its path is too long.")
