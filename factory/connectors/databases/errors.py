from factory.connectors.errors import ConnectorError, Unsupported

WAY_OUT = (
    "Mock the activity, or bind the linked service to the kind of database it was written for."
)


class SqlError(ConnectorError):
    default_code = "SqlOperationFailed"
    # What a CATCH block reads of it.
    number, severity, state, line, procedure = 50000, 16, 1, 0, ""
    ends_batch = True
    depth = 0  # of the calls that it was raised in
    script_line = 0  # from which those began


class BadData(SqlError):
    """The database refused a value or a row, not the statement."""


class CannotConnect(ConnectorError):
    default_code = "SqlFailedToConnect"


class Untranslatable(Unsupported):
    script_line = 0

    def __init__(self, what: str, statement: str = "", line: int = 0, procedure: str = "") -> None:
        self.what, self.statement, self.line = what, statement, line
        text = " ".join(statement.split())
        place = f", at line {line}{f' of {procedure}' * bool(procedure)}," if line else ""
        shown = f"{place} in: {text[:200]}{'..' * (len(text) > 200)}." if text else "."
        super().__init__(f"Headrace cannot translate {what}{shown} {WAY_OUT}")


def no_file_access(word: str) -> ConnectorError:
    return ConnectorError(
        f"A pipeline's SQL may not use {word}, which reaches files or other servers. Use a Copy "
        "activity.",
        "SqlNotAllowed",
    )


def no_procedure(name: object, database: str) -> SqlError:
    return SqlError(
        f"There is no procedure {name} in {database}. Create it with a Script activity, bind the "
        "linked service to its real database, or mock the activity."
    )


def timed_out() -> ConnectorError:
    return ConnectorError("The SQL was stopped: it ran past its timeout.", "SqlTimeout")
