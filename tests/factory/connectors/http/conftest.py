import pytest

from factory.connectors.http.pools import pool
from tests.support.build import activity, pipeline
from tests.support.engine import last, run_pipeline
from tests.support.web import serving


@pytest.fixture
def endpoint():
    with serving() as server:
        yield server
    pool.cache_clear()


@pytest.fixture
def attempt(factory, clock):
    """Runs a pipeline of one activity, and gives that activity's run."""

    def run(type, **settings):
        return last(
            run_pipeline(pipeline(factory, activity("step", type, **settings)), clock), "step"
        )

    return run
