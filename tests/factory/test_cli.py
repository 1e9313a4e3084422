from factory import cli
from tests.support.needs import ROOT


def test_the_overview_lists_our_commands_and_the_docs_have_each(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["headrace"])
    cli.main()
    lines = capsys.readouterr().out.splitlines()
    names = {line.split()[0] for line in lines if line.startswith("  ")}
    manual = (ROOT / "docs/commands.md").read_text()

    assert {"serve", "load", "rerun-windows"} <= names
    assert "flush" not in names
    assert not {name for name in names if f"`{name}" not in manual}
