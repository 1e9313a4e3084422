import pytest

from factory.authoring.copy_data.sniffing import Layout, layout_of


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
