import threading

import pytest

from engine.model.rights import Right
from engine.service import passwords
from engine.service.logins import Logins
from tests.engine.security.support import PASSWORD, caller


@pytest.fixture(autouse=True)
def _cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "COST", 4)


@pytest.fixture
def logins(node, private_home):
    with Logins(node, private_home) as logins:
        yield logins
    assert "queuescope-logins" not in [each.name for each in threading.enumerate()]


@pytest.fixture
def enter(logins):
    """Adds a user with rights such as {"orders": "send peek"}, and logs it in."""

    def enter(grants=(), name="clerk", admin=False, encrypted=False):
        if name not in logins.all():
            logins.add(name, PASSWORD, admin)
        for pattern, rights in dict(grants).items():
            logins.grant(name, pattern, *map(Right, rights.split()))
        return logins.admit(caller(encrypted=encrypted), name, PASSWORD)

    return enter


@pytest.fixture
def admin(enter):
    return enter(name="operator", admin=True)


@pytest.fixture
def payroll(node):
    """A queue on which the clerk is given no right."""
    queue = node.create_queue("payroll", label="wages")
    queue.send("secret")
    return queue
