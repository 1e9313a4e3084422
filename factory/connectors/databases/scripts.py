"""Running a definition's SQL and stored procedures, as written or in translation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlglot import ErrorLevel, exp, transpile
from sqlglot.errors import SqlglotError

from factory.connectors import options
from factory.connectors.databases import effects, types, values
from factory.connectors.databases.backends.sandbox import TsqlOnSqlite
from factory.connectors.databases.backends.sqlserver import SqlServer
from factory.connectors.databases.errors import BadData, SqlError, Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import ScriptOutput, Session
from factory.connectors.databases.tokens import tokenize
from factory.connectors.databases.translation.engine import Translation
from factory.connectors.databases.tsql import calls
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.interpreter import Interpreter
from factory.connectors.databases.tsql.state import Frame, Slot
from factory.connectors.databases.variables import Variable, untyped
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.rows.base import Column
from factory.definitions.base import member
from factory.expressions import to_text

# The databases on which SQL of another dialect runs with its own meaning.
INTERPRETED = ("mysql", "postgres", "sqlite")
PARAMETER_TYPES = {
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": types.DATETIME2,
    "datetimeoffset": types.DATETIMEOFFSET,
    "decimal": "DECIMAL",
    "double": "DOUBLE",
    "guid": "UUID",
    "int": "BIGINT",
    "int16": "SMALLINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "single": "DOUBLE",
}


@dataclass
class Parameter:
    name: str  # without its @
    variable: Variable
    is_output: bool = False


def read_parameters(written: Any) -> list[Parameter]:
    """From a Script's list, or a stored procedure's object of values or of {value, type}."""
    if isinstance(written, dict):
        written = [
            {**(given if isinstance(given, dict) else {"value": given}), "name": name}
            for name, given in written.items()
        ]
    if not isinstance(written, list | None):
        raise ConnectorError("Parameters must be an object or an array.", "InvalidParameter")
    return [_parameter(each) for each in written or []]


def _parameter(written: Any) -> Parameter:
    name, kind = options.text(written, "name").removeprefix("@"), options.text(written, "type")
    if not re.fullmatch(r"\w*", name):
        raise ConnectorError(f"'{name}' cannot be the name of a parameter.", "InvalidParameter")
    value = member(written, "value")
    if isinstance(value, dict | list) or (value is not None and kind.lower() == "string"):
        value = to_text(value)
    variable = untyped(value)
    if type_name := PARAMETER_TYPES.get(kind.lower()):
        variable = Variable(Column(name, type_name))
        try:
            variable.set(None if value == "" else value)
        except BadData as error:
            raise SqlError(f"The parameter '{name}': {error}") from None
    return Parameter(name, variable, "output" in options.text(written, "direction").lower())


def run(session: Session, sql: str, parameters: list[Parameter], outcome: ScriptOutput) -> None:
    """Output parameters hold their new values afterwards."""
    if not _leaves_nothing(session, sql):
        session.before_effect("its SQL")
    if not sql.strip():
        return
    is_native = session.dialect in (session.written_in, "")
    variables = {f"@{each.name}": each.variable for each in parameters}
    if is_native and isinstance(session, SqlServer):
        outputs = [f"@{each.name}" for each in parameters if each.is_output]
        session.run_batch(sql, variables, outputs, outcome)
        return
    is_interpreted = not is_native and session.dialect in INTERPRETED
    if is_interpreted and session.written_in == "tsql":
        _interpret(session, sql, parameters, outcome)
        return
    if any(parameter.is_output for parameter in parameters):
        raise Unsupported("Output parameters need T-SQL. Here, SELECT the values instead.")
    sql = _with_values(sql, session.written_in, parameters)
    if is_interpreted:
        Translation(session).run_plain(sql, outcome)
    else:
        for statement in [sql] if is_native else _transpiled(sql, session):
            session.run_native(statement, outcome)


def _engine(session: Session) -> Engine:
    return session.database if isinstance(session, TsqlOnSqlite) else Translation(session)


def _interpret(session: Session, sql: str, given: list[Parameter], outcome: ScriptOutput) -> None:
    slots = {f"@{each.name.lower()}": Slot.of(each.variable) for each in given}
    Interpreter(_engine(session), outcome).run(sql, slots)
    for each in given:
        each.variable = slots[f"@{each.name.lower()}"].variable()


def _transpiled(sql: str, session: Session) -> list[str]:
    try:
        return transpile(
            sql, session.written_in, session.dialect, unsupported_level=ErrorLevel.RAISE
        )
    except SqlglotError:
        raise Untranslatable(f"the SQL for {session.label}", sql) from None


def call(
    session: Session,
    written: str,
    arguments: Mapping[str, Variable | Name],
    outcome: ScriptOutput,
    table_type: str = "",
) -> None:
    """Call a stored procedure. An argument that is a name is a table, with rows of that type."""
    name = Name.parse(written)
    session.before_effect("its stored procedure")
    if isinstance(session, SqlServer):
        session.call_with(name, arguments, table_type, outcome)
    elif session.dialect == "sqlite" or (
        session.dialect in INTERPRETED and _engine(session).definitions.routine(name)
    ):
        session.written_in = "tsql"  # only T-SQL can have created it
        interpreter = Interpreter(_engine(session), outcome)
        passed = [
            calls.Argument(f"@{key}", given if isinstance(given, Name) else Slot.of(given))
            for key, given in arguments.items()
        ]
        with interpreter.as_script(), interpreter.within(Frame()):
            calls.call(interpreter, name, passed)
    elif any(isinstance(given, Name) for given in arguments.values()):
        raise Unsupported(f"Headrace cannot pass a table to a procedure of {session.label}.")
    else:
        given = {key: getattr(each, "value", None) for key, each in arguments.items()}
        session.call(name, given, outcome)


def columns_taken(
    session: Session, written: str, parameter: str, table_type: str
) -> list[Column] | None:
    """Those of the table that a procedure takes, where its type is known."""
    if isinstance(session, SqlServer):
        return session.columns_of_type(table_type)
    engine = _engine(session)
    procedure = engine.definitions.routine(engine.definitions.meant(Name.parse(written)))
    for each in procedure.parameters if procedure else ():
        if each.name.lower() == f"@{parameter.lower()}":
            session.written_in = "tsql"
            columns = engine.definitions.table_type(each.declared)
            return engine.columns_of(columns) if columns else None
    return None


def _leaves_nothing(session: Session, sql: str) -> bool:
    """Inside a transaction, its commit is the effect."""
    if session.depth:
        return effects.rolls_back(sql, session.written_in, schema_too=session.rolls_back_schema)
    return effects.only_reads(sql, session.written_in)


def _with_values(sql: str, dialect: str, parameters: list[Parameter]) -> str:
    """@name, :name, $1 and ? as quoted constants, since a script can take no real parameters."""
    if not parameters:
        return sql
    named = {each.name.lower(): each for each in parameters}
    named |= {str(number): each for number, each in enumerate(parameters, 1)}
    starts = {token.start for token in tokenize(sql, dialect)}
    in_order = iter(parameters)

    def constant(mark: re.Match[str]) -> str:
        if mark.start() not in starts:  # inside a string or a comment
            return mark[0]
        parameter = named.get(mark[1].lower()) if mark[1] else next(in_order, None)
        return _constant(parameter.variable.value, dialect) if parameter else mark[0]

    positional = r"|\?" * (dialect != "postgres")  # where it is an operator on JSON
    return re.sub(rf"(?<![:@])[@:$](\w+){positional}", constant, sql)


def _constant(value: Any, dialect: str) -> str:
    if value is None or isinstance(value, bool):
        return exp.convert(value).sql(dialect)
    if isinstance(value, int | float | Decimal):
        digits = repr(value) if isinstance(value, float) else values.text(value)
        return f"({digits})" if value < 0 else digits
    return exp.Literal.string(values.text(value)).sql(dialect)
