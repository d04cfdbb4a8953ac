"""How fuse-run's threads wait."""

import os
import subprocess

import pytest


@pytest.mark.host
@pytest.mark.parametrize(
    ("settings", "spins"),
    [({}, 10000), ({"GOMP_SPINCOUNT": "77"}, 77), ({"OMP_WAIT_POLICY": "passive"}, 0)],
)
def test_spinning_is_short_unless_the_user_chooses(pytestconfig, settings, spins):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    result = subprocess.run(
        [pytestconfig.getoption("tools") / "fuse-run", "--version"],
        env=environment | settings | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in result.stderr
