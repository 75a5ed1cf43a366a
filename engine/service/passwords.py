"""Passwords as salted scrypt hashes."""

import hashlib
import hmac
import secrets
import threading
import unicodedata

from engine.model.errors import InvalidSetting

COST = 15  # as a power of 2: 32 MiB for each hash
_LONGEST_PASSWORD = 1000
_hashing = threading.Semaphore(4)


def hashed(password: str) -> str:
    """The text to store for a password, with a new salt."""
    if not 0 < len(password) <= _LONGEST_PASSWORD:
        raise InvalidSetting(f"A password has from 1 to {_LONGEST_PASSWORD:,} characters.")
    return _hash(password, COST, secrets.token_hex(16))


def is_right(password: str, stored: str | None) -> bool:
    """Whether a password matches a stored hash.

    It takes as long without a hash, so that the time does not tell who exists.
    """
    try:
        _, cost, salt, _ = (stored or f"scrypt${COST}$decoy$").split("$")
        found = _hash(password, int(cost), salt)
    except (ValueError, TypeError, OverflowError):
        return False
    return hmac.compare_digest(found.encode(), (stored or "").encode())


def _hash(password: str, cost: int, salt: str) -> str:
    typed = unicodedata.normalize("NFC", password).encode(errors="surrogatepass")
    with _hashing:
        key = hashlib.scrypt(
            typed, salt=salt.encode(), n=2 ** min(cost, 32), r=8, p=1, maxmem=2**28, dklen=32
        )
    return f"scrypt${cost}${salt}${key.hex()}"
