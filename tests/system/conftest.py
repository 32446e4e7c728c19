"""Markers and fixtures of the system tests."""

import contextlib

import pytest

pytest.register_assert_rewrite("harness")

from harness import Runner, implementations, runner  # noqa: E402

NOT_UNDER_SANITIZERS = ("memory", "unsanitized")


def chosen_implementation(config):
    try:
        return implementations.choose(config.getoption("--opencl"))
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_collection_modifyitems(config, items):
    implementation = chosen_implementation(config)
    reasons = {name: f"{name}: not on {implementation.name}" for name in implementation.skips}
    if runner.sanitizer():
        reasons |= {name: f"{name}: not under a sanitizer" for name in NOT_UNDER_SANITIZERS}
    for item in items:
        for marker in item.iter_markers():
            if marker.name in reasons:
                item.add_marker(pytest.mark.skip(reason=reasons[marker.name]))
                break

    is_slow = config.getoption("--slow")
    left_out = [] if is_slow else ["slow"] if config.getoption("--costly") else ["slow", "costly"]
    if "readers" not in config.getoption("markexpr").split():
        left_out.append("readers")

    def is_wanted(item):
        return not any(map(item.get_closest_marker, left_out)) and (
            implementation.executes or item.get_closest_marker("compiles")
        )

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def opencl(pytestconfig):
    """The implementation that --opencl chose."""
    return chosen_implementation(pytestconfig)


@pytest.fixture(scope="session")
def slow(pytestconfig):
    """Whether --slow was given, for a trial whose count is small by default."""
    return pytestconfig.getoption("--slow")


@pytest.fixture
def clrunner(tmp_path, opencl):
    """The binary, run in this test's temporary folder."""
    with contextlib.closing(Runner(tmp_path, opencl)) as made:
        yield made


@pytest.fixture(scope="module")
def module_clrunner(tmp_path_factory, opencl):
    """The same, for results that the tests of a module share."""
    with contextlib.closing(Runner(tmp_path_factory.mktemp("module"), opencl)) as made:
        yield made
