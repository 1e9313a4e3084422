from tests.support.databases import (  # noqa: F401
    database,
    mysql,
    mysql_server,
    postgres,
    postgres_server,
    sandbox,
    sqlserver_server,
)
from tests.support.ends import end  # noqa: F401
