"""Reading what CREATE defines by its text: procedures, functions, triggers, views and the like."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import statements
from factory.connectors.databases.tsql.words import Reader, Words, items, words_of

KINDS = ("PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "VIEW", "SYNONYM", "SEQUENCE")


@dataclass(frozen=True)
class Parameter:
    name: str
    declared: Words
    default: Words
    is_output: bool


@dataclass(eq=False)
class Routine:
    kind: str
    name: Name
    parameters: list[Parameter]
    # Between the parameters and the body: what a function returns, a trigger's table and events,
    # or a view's columns.
    heading: Words
    words: Words  # its body, or all that follows the name of a synonym or a sequence

    @cached_property
    def body(self) -> statements.Block:
        return statements.block(self.words)

    @property
    def table(self) -> tuple[str, Words] | None:
        """The variable that a function of several statements fills, and its columns."""
        reader = Reader(self.heading)
        if not (reader.take("RETURNS") and reader.kind == "variable"):
            return None
        variable = reader.variable()
        reader.expect("TABLE")
        return variable.lower(), reader.bracketed()

    @property
    def query(self) -> Words:
        """Of an inline function. Empty for any other."""
        if not Reader(self.heading).take("RETURNS TABLE"):
            return ()
        reader = Reader(self.words)
        reader.expect("RETURN")
        return reader.until({";"})

    @property
    def is_query(self) -> bool:
        """A view or an inline function."""
        return self.code in ("IF", "V")

    @property
    def subject(self) -> tuple[Name, set[str]]:
        """A trigger's table, and the words that say when it fires."""
        reader = Reader(self.heading)
        reader.expect("ON")
        return reader.name(), {word.key for word in reader.rest()}

    @property
    def code(self) -> str:
        """Its type in sys.objects."""
        if self.kind == "FUNCTION":
            return "IF" if self.query else "TF" if self.table else "FN"
        return {"PROCEDURE": "P", "SEQUENCE": "SO", "SYNONYM": "SN", "TRIGGER": "TR"}.get(
            self.kind, "V"
        )


@lru_cache(maxsize=512)
def read(text: str) -> Routine:
    reader = Reader(words_of(text))
    reader.expect("CREATE OR ALTER", "CREATE", "ALTER")
    kind = reader.expect(*KINDS).replace("PROCEDURE", "PROC").replace("PROC", "PROCEDURE")
    name, listed = reader.name(), []
    if kind in ("SYNONYM", "SEQUENCE"):
        return Routine(kind, name, [], (), reader.rest())
    if kind in ("PROCEDURE", "FUNCTION"):
        listed = parameters(reader.bracketed() if reader.peek() == "(" else _bare(reader))
    start = reader.at
    while reader.until({"AS", "BEGIN", "RETURN"}) and reader.words[reader.at - 1].key in (
        "EXEC",
        "EXECUTE",
    ):
        reader.word()
    heading = reader.words[start : reader.at]
    if kind != "FUNCTION" or reader.peek() == "AS":
        reader.expect("AS")
    if reader.take("EXTERNAL NAME"):
        raise Untranslatable("a routine that is written in .NET")
    return Routine(kind, name, listed, heading, reader.rest())


def _bare(reader: Reader) -> Words:
    """AS may also stand between a parameter and its type."""
    start = reader.at
    while reader.until({"AS", "WITH", "FOR"}) and not reader.is_done:
        before = reader.words[reader.at - 2 : reader.at]
        if before[1].kind != "variable" or before[0].key == "=":
            break
        reader.word()
    return reader.words[start : reader.at]


def parameters(words: Words) -> list[Parameter]:
    found, modes = [], ("OUTPUT", "OUT", "READONLY")
    for reader in map(Reader, items(words)):
        name = reader.variable()
        reader.take("AS")
        declared = reader.until({"=", "NULL", "NOT", *modes})
        reader.choice("NULL", "NOT NULL")
        default = reader.until(modes) if reader.take("=") else ()
        found.append(Parameter(name, declared, default, reader.choice(*modes).startswith("OUT")))
        reader.end()
    return found
