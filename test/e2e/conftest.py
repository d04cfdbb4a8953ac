"""The options and fixtures of the end-to-end tests."""

from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("blocks", "harness")

from harness import Fuse  # noqa: E402


def pytest_addoption(parser):
    default = Path(__file__).parents[2] / "build" / "bin"
    parser.addoption("--tools", type=Path, default=default, help="the folder of fuse-run")
    parser.addoption("--device", choices=["cpu", "cuda"], default="cpu")


def pytest_configure(config):
    config.addinivalue_line("markers", "host: no device matters, so it runs only for the CPU")


def pytest_collection_modifyitems(config, items):
    if config.getoption("device") != "cpu":
        items[:] = [item for item in items if not item.get_closest_marker("host")]


@pytest.fixture
def fuse(pytestconfig, tmp_path):
    return Fuse(pytestconfig.getoption("tools"), pytestconfig.getoption("device"), tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
