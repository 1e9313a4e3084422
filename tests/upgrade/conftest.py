import pytest

from tests.support.needs import missing
from tests.support.postgres import programs, running_postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def server(request):
    """The URL of a PostgreSQL server, or "" for SQLite."""
    if request.param == "sqlite":
        yield ""
        return
    if not programs():
        missing("PostgreSQL's server is not installed")
    with running_postgres() as postgres:
        yield postgres.url
