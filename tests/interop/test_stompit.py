import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.interop.nodejs import ENVIRONMENT, needs_node
from tests.support.servers import HOST, LOGIN, PASSWORD

SCENARIOS = Path(__file__).with_name("stompit_scenarios.js")


@needs_node
@pytest.mark.parametrize(
    "name", re.findall(r"^  async (\w+)\(", SCENARIOS.read_text("utf-8"), re.M)
)
def test_scenario(port, name):
    command = ["node", SCENARIOS, name, HOST, str(port), LOGIN, PASSWORD]
    done = subprocess.run(
        command, env=os.environ | ENVIRONMENT, capture_output=True, text=True, timeout=60
    )
    assert (done.stdout, done.stderr) == ("passed\n", "")
