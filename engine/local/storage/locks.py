"""Locks on ranges of a file that belong to one descriptor.

SQLite's POSIX locks belong to the process, which loses them all when any of its code closes the
file, as `shutil.copy` does. These last until their own descriptor is closed or the process ends.
"""

import os
import struct
import sys
from functools import lru_cache
from pathlib import Path

from engine.api.resource import Resource

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import threading

    _FAIL_IMMEDIATELY, _EXCLUSIVE = 1, 2
    _seeking = threading.Lock()

    def _pread(descriptor: int, length: int, start: int) -> bytes:
        with _seeking:
            os.lseek(descriptor, start, os.SEEK_SET)
            return os.read(descriptor, length)

    def _pwrite(descriptor: int, data: bytes, start: int) -> int:
        with _seeking:
            os.lseek(descriptor, start, os.SEEK_SET)
            return os.write(descriptor, data)

    def _call(function: str, descriptor: int, start: int, length: int, *flags: int) -> bool:
        overlapped = ctypes.create_string_buffer(struct.pack("PPQP", 0, 0, start, 0))
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        halves = map(ctypes.c_uint32, (length & 0xFFFFFFFF, length >> 32))
        call = getattr(ctypes.windll.kernel32, function)
        return bool(call(handle, *flags, 0, *halves, overlapped))

    def _lock(descriptor: int, start: int, length: int, shared: bool) -> bool:
        flags = _FAIL_IMMEDIATELY if shared else _FAIL_IMMEDIATELY | _EXCLUSIVE
        return _call("LockFileEx", descriptor, start, length, flags)

    def _unlock(descriptor: int, start: int, length: int) -> None:
        _call("UnlockFileEx", descriptor, start, length)

    def _is_locked(descriptor: int, start: int, length: int) -> bool:
        if is_free := _lock(descriptor, start, length, shared=False):
            _unlock(descriptor, start, length)
        return not is_free

else:
    import fcntl

    _pread, _pwrite = os.pread, os.pwrite
    # F_OFD_GETLK, F_OFD_SETLK, and `struct flock`, whose fields come in another order on macOS.
    if sys.platform == "darwin":
        _GET, _SET, _FLOCK, _TYPE_FIELD = 92, 90, struct.Struct("qqihh"), 3
    else:
        _GET, _SET, _FLOCK, _TYPE_FIELD = 36, 37, struct.Struct("hhqqi4x"), 0

    @lru_cache(maxsize=256)
    def _request(kind: int, start: int, length: int) -> bytes:
        if sys.platform == "darwin":
            return _FLOCK.pack(start, length, 0, kind, os.SEEK_SET)
        return _FLOCK.pack(kind, os.SEEK_SET, start, length, 0)

    def _lock(descriptor: int, start: int, length: int, shared: bool) -> bool:
        kind = fcntl.F_RDLCK if shared else fcntl.F_WRLCK
        try:
            fcntl.fcntl(descriptor, _SET, _request(kind, start, length))
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int, start: int, length: int) -> None:
        fcntl.fcntl(descriptor, _SET, _request(fcntl.F_UNLCK, start, length))

    def _is_locked(descriptor: int, start: int, length: int) -> bool:
        answer = fcntl.fcntl(descriptor, _GET, _request(fcntl.F_WRLCK, start, length))
        return bool(_FLOCK.unpack(answer)[_TYPE_FIELD] != fcntl.F_UNLCK)


class LockableFile(Resource):
    """An open file that any thread may read, write and lock in parts. No lock is waited for."""

    def __init__(self, path: Path, writable: bool = False) -> None:
        self._file = path.open("r+b" if writable else "rb", buffering=0)
        self.descriptor = self._file.fileno()

    def close(self) -> None:
        self._file.close()
        self.descriptor = -1  # the number may go to another file

    def read(self, start: int, length: int) -> bytes:
        """Reads bytes at a position. Near the end of the file there may be fewer."""
        return _pread(self.descriptor, length, start)

    def write(self, start: int, data: bytes) -> None:
        """Writes bytes at a position, without syncing them."""
        _pwrite(self.descriptor, data, start)

    def lock(self, start: int, length: int = 1, shared: bool = False) -> bool:
        """Takes the lock, and says whether that worked."""
        return _lock(self.descriptor, start, length, shared)

    def unlock(self, start: int, length: int = 1) -> None:
        """Gives back this descriptor's lock on that range."""
        _unlock(self.descriptor, start, length)

    def is_locked(self, start: int, length: int = 1) -> bool:
        """Whether another descriptor, SQLite's included, has a lock in that range."""
        return _is_locked(self.descriptor, start, length)
