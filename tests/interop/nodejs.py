"""Runs Node.js with the client that scripts/setup installs."""

import shutil
import sys
from pathlib import Path

import pytest

_MODULES = Path(sys.prefix, "node_modules")

ENVIRONMENT = {"NODE_PATH": str(_MODULES)}
needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (_MODULES / "stompit").exists()),
    reason="It needs Node.js and stompit; run scripts/setup dev.",
)
