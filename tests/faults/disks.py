"""Ways for a disk to fail. Each is a context that takes a folder and a number from 1 up."""

import ctypes
import errno
import gc
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

_PAGE_BYTES = 4096


def preloading(folder):
    """The environment for a process in which `once` and `from_then_on` work."""
    library, source = Path(folder, "failing.so"), Path(__file__).with_name("failing.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return os.environ | {"LD_PRELOAD": str(library)}


def once(folder, number):
    """That write, sync, truncation or renaming fails, and no other."""
    return _failing(folder, number, number, errno.EIO)


def from_then_on(folder, number):
    return _failing(folder, number, 2**31 - 1, errno.ENOSPC)


def killed(folder, number):
    """The process is killed just before that write."""
    return _failing(folder, number, number, 0)


@contextmanager
def full(folder, number):
    """For a folder on a `small_disk`, which is left with one page fewer than that to spare."""
    gc.collect()  # a deleted file that is still mapped would give its room back later
    disk, ballast = os.statvfs(folder), folder.parent / "ballast"
    with ballast.open("wb") as file:
        spare = (number - 1) * _PAGE_BYTES
        os.posix_fallocate(file.fileno(), 0, disk.f_bavail * disk.f_frsize - spare)
    try:
        yield lambda: os.statvfs(folder).f_bavail == 0
    finally:
        ballast.unlink()


@contextmanager
def small_disk(folder):
    """Gives whether 8 MiB could be mounted there, which takes Linux and root."""
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        yield False
        return
    try:
        yield True
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def _failing(folder, first, last, cause):
    """Gives a function that tells whether the failure has come."""
    library = ctypes.CDLL(os.environ["LD_PRELOAD"])
    for name, value in {"calls": 0, "first": first, "last": last, "cause": cause}.items():
        ctypes.c_int.in_dll(library, name).value = value
    aim = (ctypes.c_char * 4096).in_dll(library, "folder")
    aim.value = bytes(folder)
    try:
        yield lambda: ctypes.c_int.in_dll(library, "calls").value >= first
    finally:
        aim.value = b""
