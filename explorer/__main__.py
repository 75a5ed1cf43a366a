"""The `queuescope` process, also started by `python -m explorer`."""

import gc
import sys


def launch() -> int:
    """Starts the log, runs the command line, and returns the exit status."""
    # Searching the imported modules for cycles, on the way in and out, takes a fifth of a verb.
    gc.set_threshold(200_000)
    from explorer import log

    log.install()
    from explorer.cli import main

    try:
        return main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(launch())
