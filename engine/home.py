"""Where this user's settings are kept."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The folder for this user's settings: `QUEUESCOPE_HOME`, or else the system's usual one."""
    chosen = os.environ.get("QUEUESCOPE_HOME")
    folder = Path(chosen).expanduser() if chosen else user_data_path("QueueScope", appauthor=False)
    return folder.resolve()
