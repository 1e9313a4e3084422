"""The SQL that the Copy data wizard writes, on the servers that it is written for."""

import pytest

from factory.models import Binding
from tests.support.access import client_for
from tests.triggers.copy_data.wizard import Wizard


@pytest.mark.parametrize(
    ("server", "service", "name", "moment"),
    [
        ("postgres_server", "PostgreSqlV2", '"O\'d""d.@{1}"', "timestamptz"),
        ("mysql_server", "MySql", "`O'd``d.@{1}`", "datetime(6)"),
    ],
)
def test_windows_are_upserted_and_a_table_is_replaced(
    request, lake, clock, server, service, name, moment
):
    server = request.getfixturevalue(server)
    source, sink = server.new_database(), server.new_database()
    for key, database in (("erp", source), ("warehouse", sink)):
        lake.service(key, service)
        Binding.objects.create(
            factory=lake.factory, linked_service=key, key=key, target=server.url(database)
        )
    wizard = Wizard(client_for("editor"), lake).send(source="erp")
    column = name.replace("``", "")  # SQLAlchemy misreads a backtick in a column's name
    wizard.sql("erp", f"CREATE TABLE {name} (id int PRIMARY KEY, {column} {moment})")
    dates = "(1, '1999-01-01'), (2, NULL), (3, '2027-05-30 23:59:59.999999'), (4, '2027-05-31')"
    wizard.sql("erp", f"INSERT INTO {name} VALUES {dates}")
    [table] = wizard.send().texts("//*[@id='listing']//label")

    def ids():
        return [id for (id,) in server.execute(f"SELECT id FROM {name} ORDER BY 1", database=sink)]

    wizard.tables(table).next(sink="warehouse").next(mode="new").publish()
    assert ids() == [1, 2, 3]
    clock.shift(300)
    wizard.settle()
    assert ids() == [1, 2, 3, 4]
    wizard.sql("erp", f"DELETE FROM {name} WHERE id = 1")
    wizard.tables(table).send(sink="warehouse").next(to_write="replace").next().publish()
    assert ids() == [2, 3, 4]
