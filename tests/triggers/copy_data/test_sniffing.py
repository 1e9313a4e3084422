import pytest

from factory.authoring.copy_data.sniffing import Layout, layout_of, title_lines


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", Layout()),
        (b"name\nSmith, J\n", Layout(";")),  # which keeps the one column whole
        (b"id;price\n1;1,5\n2;2,5\n", Layout(";")),
        (b"1,5;2,5\n3;4\n5;6,5\n", Layout(";", header=False)),
        (b'a|b\n"x,y"|"line\nbreak"\n', Layout("|")),
        (b'a,b\n"say \\"hi\\"",2\n', Layout(escape="\\")),
        (b'a,b\n"C:\\",2\n', Layout()),
        (b"Ann,2027-01-01\nBo,2027-01-02\n", Layout(header=False)),
        ("a\tb\né\t2\n".encode("utf-16"), Layout("\t", encoding="UTF-16")),
        ("a,b\né,2\n".encode("cp1252"), Layout(encoding="WINDOWS-1252")),
    ],
)
def test_a_layout_is_suggested(content, expected):
    assert layout_of(content, is_whole=True) == expected


def test_a_letter_that_is_cut_in_two_is_still_utf_8():
    assert layout_of("a;b\n1;é".encode()[:-1], is_whole=False) == Layout(";")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"name\nAnn\nBo\n",
        b"a,b\n1,2\n \n3,4\n5,6\n",
        b'a,b\n"1\n2",3\n4,5\n',
        b"a;b\n1,5;2\n3,5;4\n",
    ],
)
def test_a_plain_table_has_no_title(content):
    assert title_lines(content) == 0


@pytest.mark.parametrize(
    ("title", "count"), [("sep=;\r\n", 1), ("Sales;\n;\n", 2), ("# By Ann\n# For Bo\n\n", 2)]
)
def test_the_lines_above_a_header_are_pointed_out_and_skipped(wizard, title, count):
    wizard.lake.write("landing/sales.csv", f"{title}id;name\n1;Ann\n2;Bo\n".encode())
    wizard.send(source="lake").send(from_pick=["landing/sales.csv"])
    assert f"set Lines to skip to {count}." in wizard.notices
    assert not wizard.send(from_skip=str(count)).notices
    wizard.next().next(sink="erp").next().publish()
    assert wizard.sql("erp", "SELECT id, name FROM sales") == [("1", "Ann"), ("2", "Bo")]


def test_a_header_of_years_is_not_taken_for_data_silently(wizard):
    wizard.lake.write("landing/sales.csv", b"region,2025,2026\nNorth,1,2\n")
    wizard.send(source="lake").send(from_pick=["landing/sales.csv"])
    assert "The first row is copied as data" in wizard.notices
    assert not wizard.send(from_header="on").notices


def test_a_file_without_the_title_of_the_first_is_pointed_out(wizard):
    wizard.lake.write("landing/a.csv", b"Staff\nname,city\nAnn,Oslo\n")
    wizard.lake.write("landing/b.csv", b"name,city\nBo,Rome\nCy,Bern\n")
    wizard.send(source="lake").send(from_pick=["landing/a.csv", "landing/b.csv"])
    assert "differ from landing/a.csv in its title" in wizard.send(from_skip="1").notices
