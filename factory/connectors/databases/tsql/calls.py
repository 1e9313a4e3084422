"""EXEC: calling a procedure, or running text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.errors import SqlError, Untranslatable, no_procedure
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import commands, routines, statements
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.routines import Parameter
from factory.connectors.databases.tsql.state import Action, Frame, Slot
from factory.connectors.databases.tsql.types.base import INT, SYSNAME
from factory.connectors.databases.tsql.words import Reader, Words, items, words_of

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.interpreter import Interpreter

# They describe objects, keep statistics or give permissions.
WITHOUT_EFFECT = {
    *("sp_addextendedproperty", "sp_addrolemember", "sp_dropextendedproperty", "sp_recompile"),
    *("sp_droprolemember", "sp_updateextendedproperty", "sp_updatestats"),
}


@dataclass(frozen=True)
class Argument:
    name: str  # of the parameter, if it was given
    value: Any  # a Slot, a table variable, the Name of a temporary table, or None for DEFAULT
    is_output: bool = False


def prepare(interpreter: "Interpreter", words: Words) -> Action:
    if commands.is_passed_over(words):
        return lambda: 0
    engine, state, reader = interpreter.engine, interpreter.state, Reader(words[1:])
    if reader.peek() == "(":
        # EXEC joins its parts whole, however long they are.
        parts = [engine.expression(part) for part in _joined_parts(reader.bracketed())]
        _end(reader)
        return lambda: _run_text(interpreter, "".join(part().text for part in parts), Frame())
    status = reader.variable() if reader.peek(1) == "=" else ""
    reader.take("=")
    holder = reader.variable() if reader.kind == "variable" else ""
    written = Name("", "") if holder else reader.name()
    arguments = [_argument(engine, item) for item in items(reader.until({"WITH"}))]
    _end(reader)
    if not (holder or written.temporary or _is_system(engine, written)):
        bind(
            written,
            find(engine, written).parameters,
            [Argument(n, Slot(INT)) for n, _ in arguments],
        )

    def act() -> None:
        name = Name.parse(state.frame.variable(holder).text) if holder else written
        returned = call(interpreter, name, [argument() for _, argument in arguments])
        if status:
            state.assign(state.frame.variable(status), returned)

    return act


def _joined_parts(words: Words) -> list[Words]:
    reader, parts = Reader(words), []
    while not reader.is_done:
        parts.append(reader.until({"+", ","}))
        if reader.choice("+", ",") == ",":
            raise Untranslatable("EXEC with parameters for a linked server")
    return parts


def _end(reader: Reader) -> None:
    reader.take("WITH RECOMPILE")
    if not reader.is_done:
        raise Untranslatable(f"EXEC with {' '.join(word.text for word in reader.rest()[:3])}")


def _argument(engine: Engine, words: Words) -> tuple[str, Callable[[], Argument]]:
    reader, state = Reader(words), engine.state
    name = reader.variable() if reader.peek(1) == "=" else ""
    reader.take("=")
    start = reader.at
    reader.choice("-", "+")
    word = reader.word()
    written, is_output = words[start : reader.at], bool(reader.choice("OUTPUT", "OUT"))
    reader.end()  # it cannot be an expression
    if word.key == "DEFAULT":
        return name, lambda: Argument(name, None)
    if word.text.lower() in state.frame.tables:
        return name, lambda: Argument(name, state.frame.table(word.text))
    if is_output:
        return name, lambda: Argument(name, state.frame.variable(word.text), is_output=True)
    if word.kind in ("name", "quoted") and word.key != "NULL":
        return name, lambda: Argument(name, Slot(SYSNAME, word.value))
    value = engine.expression(written)
    return name, lambda: Argument(name, value())


def _is_system(engine: Engine, name: Name) -> bool:
    key = name.name.lower()
    is_known = key in (*WITHOUT_EFFECT, "sp_executesql") or engine.system_procedure(key)
    return bool(is_known) and name.schema.lower() in ("", "dbo", "sys")


def find(engine: Engine, name: Name) -> routines.Routine:
    found = engine.definitions.routine(engine.definitions.meant(engine.in_scope(name)))
    if found and found.kind == "PROCEDURE":
        return found
    if name.name.lower().startswith(("sp_", "xp_")) and name.schema.lower() in ("", "sys"):
        raise Untranslatable(f"the system procedure {name.name}")
    error = no_procedure(name, engine.session.label)
    error.number, error.ends_batch = 2812, False
    raise error


def call(interpreter: "Interpreter", name: Name, arguments: list[Argument]) -> Slot:
    """Gives its status. Output parameters change the variables that were passed for them."""
    engine, transactions = interpreter.engine, interpreter.state.transactions
    if _is_system(engine, name):
        return Slot(INT, _call_system(interpreter, name.name.lower(), arguments))
    procedure, open_before = find(engine, name), transactions.count
    frame = Frame(routine=procedure.name, owner=procedure)
    returned = _invoke(interpreter, procedure.parameters, arguments, procedure.body, frame)
    if transactions.count != open_before:
        raise failure(
            266, f"The procedure {name} has left a different number of open transactions."
        )
    return Slot(INT, (returned and returned.to(INT)) or 0)


def _call_system(interpreter: "Interpreter", name: str, arguments: list[Argument]) -> int:
    if name == "sp_executesql":
        texts = [each.value.text if isinstance(each.value, Slot) else "" for each in arguments[:2]]
        sql, declared, *_ = *texts, "", ""
        parameters = routines.parameters(words_of(declared))
        body = statements.Block(statements.batches(sql))
        _invoke(interpreter, parameters, arguments[2:], body, Frame(owner=(sql, declared)))
    elif found := interpreter.engine.system_procedure(name):
        frame = Frame(routine=Name("", name))
        fill(interpreter.engine, frame, routines.parameters(words_of(found[0])), arguments)
        return found[1](*(each.text for each in frame.variables.values()))
    return 0


def _run_text(interpreter: "Interpreter", sql: str, frame: Frame) -> None:
    interpreter.enter(statements.Block(statements.batches(sql)), frame)


def _invoke(
    interpreter: "Interpreter",
    parameters: list[Parameter],
    arguments: list[Argument],
    body: statements.Block,
    frame: Frame,
) -> Slot | None:
    given = fill(interpreter.engine, frame, parameters, arguments)
    returned = interpreter.enter(body, frame)
    for parameter in parameters:
        if (argument := given.get(parameter.name.lower())) and argument.is_output:
            interpreter.state.assign(argument.value, frame.variable(parameter.name))
    return returned


def bind(
    name: object, parameters: list[Parameter], arguments: list[Argument]
) -> dict[str, Argument]:
    names = {parameter.name.lower(): parameter for parameter in parameters}
    if len(arguments) > len(names):
        raise failure(8144, f"{name} takes only {len(names)} parameters.")
    given = {(each.name or key).lower(): each for each, key in zip(arguments, names, strict=False)}
    if unknown := sorted(given.keys() - names.keys()):
        raise failure(8145, f"{name} has no parameter {', '.join(unknown)}.")
    if len(given) < len(arguments):
        raise failure(8143, f"A parameter of {name} was given twice.")
    for key, argument in given.items():
        if argument.is_output and not names[key].is_output:
            raise failure(8162, f"The parameter {key} of {name} is no OUTPUT parameter.")
    return given


def fill(
    engine: Engine, frame: Frame, parameters: list[Parameter], arguments: list[Argument]
) -> dict[str, Argument]:
    """Gives a routine's frame its parameters."""
    name = frame.routine or "sp_executesql"
    given = bind(name, parameters, arguments)
    for parameter in parameters:
        key = parameter.name.lower()
        value = given[key].value if key in given else None
        if columns := engine.definitions.table_type(parameter.declared):
            is_ready = value is not None and not isinstance(value, Name | Slot)
            rows = value if isinstance(value, Name) else None
            frame.tables[key] = value if is_ready else engine.table_variable(columns, rows)
            continue
        if isinstance(value, Name):  # of a type that was never created here
            frame.tables[key] = engine.table_variable((), value)
            continue
        if value is None and not parameter.default:
            raise failure(201, f"{name} expects the parameter {parameter.name}.")
        frame.variables[key] = slot = Slot(engine.definitions.read_type(parameter.declared))
        try:
            engine.state.assign(slot, value or _argument(engine, parameter.default)[1]().value)
        except SqlError as error:
            raise failure(8114, f"The parameter {parameter.name} of {name}: {error}") from None
    return given
