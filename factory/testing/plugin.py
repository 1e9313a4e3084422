"""The pytest plugin: the fixture `headrace`, a failed test's runs, and what no test reached."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from factory.testing.remote import Remote
from factory.testing.sandbox import Sandbox

LISTED, TREES = 15, 5
# By each factory's path: whether each activity and branch was reached.
Reach = dict[str, dict[str, bool]]
_REACH, _REMOTE, _SANDBOX = (
    pytest.StashKey[Reach](),
    pytest.StashKey[Remote](),
    pytest.StashKey[Sandbox](),
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "headrace_path", "the factory's folder or ARM export, from the root directory", default="."
    )
    parser.addini("headrace_environment", "an environment of headrace.json")
    parser.addini("headrace_factory", "the factory's name, as pipeline().DataFactory gives it")
    parser.getgroup("headrace").addoption(
        "--headrace-unreached",
        choices=("some", "all", "fail"),
        default="some",
        help="list some or all activities and branches that no test reached, or fail for them",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_REACH] = {}
    config.addinivalue_line(
        "markers",
        "headrace(now, path, environment, factory): the time and the factory of a test's sandbox",
    )


def pytest_unconfigure(config: pytest.Config) -> None:
    if remote := config.stash.get(_REMOTE, None):
        remote.close()


@pytest.fixture
def headrace(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """A fresh sandbox of the factory."""
    __tracebackhide__ = True
    config = request.config
    chosen = {key: config.getini(f"headrace_{key}") for key in ("path", "environment", "factory")}
    for marker in reversed(list(request.node.iter_markers("headrace"))):
        if marker.args or marker.kwargs.keys() - {"now", *chosen}:
            raise pytest.UsageError(
                "The mark headrace takes now=, path=, environment= and factory=."
            )
        chosen |= marker.kwargs
    remote = config.stash.get(_REMOTE, None)
    if not (remote and remote.is_open):
        remote = config.stash[_REMOTE] = Remote()
    path = Path(config.rootpath, chosen["path"])
    sandbox = Sandbox(
        remote, path, chosen["factory"], chosen["environment"] or None, chosen.get("now")
    )
    request.node.stash[_SANDBOX] = sandbox
    yield sandbox
    if remote.is_open:
        _add(config, {str(chosen["path"]): sandbox._call("end")})


def _add(config: pytest.Config, found: Reach) -> None:
    for path, marks in found.items():
        known = config.stash[_REACH].setdefault(path, {})
        known |= {mark: is_reached or known.get(mark, False) for mark, is_reached in marks.items()}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    sandbox = item.stash.get(_SANDBOX, None)
    if report.failed and report.when == "call" and sandbox and sandbox._remote.is_open:
        trees = [str(run) for run in sandbox._call("latest", TREES)]
        # One that `expect` has printed is not printed again.
        parts = [
            *sandbox.warnings,
            *(t for t in trees if t.splitlines()[-1] not in report.longreprtext),
        ]
        report.sections += [("Headrace", "\n\n".join(parts))] * bool(parts)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """pytest-xdist's workers each know a part."""
    _add(node.config, getattr(node, "workeroutput", {}).get("headrace", {}))


def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["headrace"] = config.stash[_REACH]
    elif config.getoption("headrace_unreached") == "fail" and not session.exitstatus:
        is_whole = all(all(marks.values()) for marks in config.stash[_REACH].values())
        session.exitstatus = pytest.ExitCode.OK if is_whole else pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for path, marks in config.stash[_REACH].items():
        missed = [mark for mark, is_reached in marks.items() if not is_reached]
        shown = missed[:LISTED] if config.getoption("headrace_unreached") == "some" else missed
        terminalreporter.section("Headrace" + f": {path}" * (len(config.stash[_REACH]) > 1))
        terminalreporter.line(
            f"Tests reached {len(marks) - len(missed)} of {len(marks)} activities and branches."
        )
        for mark in shown:
            terminalreporter.line(f"  not reached: {mark}")
        if len(shown) < len(missed):
            terminalreporter.line(
                f"  and {len(missed) - len(shown)} more: see --headrace-unreached=all"
            )
