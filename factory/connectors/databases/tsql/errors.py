"""SQL Server's errors, by their numbers, which scripts read and which decide what still runs."""

from factory.connectors.databases.errors import BadData, SqlError

RAISED = 50000
# A value or a row was refused. After these, and the next, the batch goes on.
BAD_ROWS = {220, 232, 242, 515, 547, 2601, 2627, 2628, 8115, 8134, 8152}
GOES_ON = BAD_ROWS | {201, 266, 512, 517, 535, 544, 2812, 3701, 3902, 3903, 8144, 8145}
# Without ANSI_WARNINGS, these may give a null or a shorter value instead.
WARNINGS = {220, 232, 2628, 8115, 8134}
BAD_CONVERSIONS = {235, 241, 244, 245, 248, 8114, 8169}
# Found while a statement is compiled, so that no TRY around the statement itself catches them.
OF_COMPILING = {102, 137, 206, 207, 208, 209, 213, 257, 402, 529, 4104, 8117, 8120}
# Severity and state, where they are not the usual ones.
_LEVELS = {515: (16, 2), 547: (16, 0), 2601: (14, 1), 2627: (14, 1), 2812: (16, 62), 3701: (11, 5)}


def failure(number: int, message: str) -> SqlError:
    error = (BadData if number in BAD_ROWS | BAD_CONVERSIONS else SqlError)(message)
    error.number = number
    error.severity, error.state = _LEVELS.get(number, (16, 1))
    error.ends_batch = number not in GOES_ON
    return error


def syntax_error(near: str) -> SqlError:
    return failure(102, f"Incorrect syntax near {near}.")


def overflow(type_name: object) -> SqlError:
    return failure(
        8115, f"Arithmetic overflow error converting expression to data type {type_name}."
    )
