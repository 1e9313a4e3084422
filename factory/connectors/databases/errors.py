from factory.connectors.errors import ConnectorError, Unsupported

WAY_OUT = (
    "Mock the activity, or bind the linked service to the kind of database it was written for."
)


class SqlError(ConnectorError):
    default_code = "SqlOperationFailed"
    number = 50000  # what a CATCH block's ERROR_NUMBER() gives


class BadData(SqlError):
    """The database refused a value or a row, not the statement."""


class CannotConnect(ConnectorError):
    default_code = "SqlFailedToConnect"


class Untranslatable(Unsupported):
    def __init__(self, what: str, statement: str = "") -> None:
        self.what = what
        self.statement = statement
        text = " ".join(statement.split())
        shown = f" in: {text[:200]}{'...' * (len(text) > 200)}" if text else "."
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
