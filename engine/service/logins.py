"""Lets users in, and keeps their open connections in step with what they are allowed."""

import hmac
import secrets
import threading
from pathlib import Path

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.errors import MessagingError, NodeClosed, WrongLogin
from engine.network.server import Caller
from engine.service import passwords
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.account import REVIEW_SECONDS, Account
from engine.service.guard.node import GuardedNode
from engine.service.throttle import Throttle
from engine.service.users import LOGINS, Login, User, Users


class Logins(Users, Resource):
    """The users of a served node, and their open connections.

    A thread reviews their rights, but only while someone is connected.
    """

    def __init__(self, node: Node, home: Path) -> None:
        super().__init__(node, home)
        self._closing = threading.Event()
        self._throttle = Throttle(self._closing.wait)
        self._secret = secrets.token_bytes(32)
        self._proofs: dict[str, bytes] = {}  # of each user's last right password
        self._changing = threading.RLock()
        self._callers: dict[AccessChecker, Caller] = {}
        self._all_left = threading.Event()
        self._thread: threading.Thread | None = None

    def admit(self, caller: Caller, login: str, passcode: str) -> Node:
        """Checks a login, and returns the node as that user may use it. Raises `WrongLogin`."""
        proven = self._throttle.attempt(
            caller.wire.peer, login, lambda: self._authenticate(login, passcode)
        )
        if proven is None:
            raise WrongLogin("The user name or the password is wrong.")
        with self._changing:
            if self._closing.is_set():
                raise NodeClosed("The node is no longer being served.")
            self.review()
            account = self._account(login, proven.hash) or Account(login, proven)
            visit = self.node.visit(login, f"{login} ({caller.wire.peer})")
            checker = AccessChecker(visit, account, caller.wire.encrypted, self.review, self._leave)
            self._callers[checker] = caller
            self._start_reviewing()
        return GuardedNode(checker, self)

    def review(self) -> None:
        """Puts what is stored into force now, instead of within a second."""
        with self._changing:
            accounts = {each.account for each in self._callers if not each.account.ended}
            stored = self.node.definitions(LOGINS.name) if accounts else {}
            for account in accounts:
                login = self._approved(account.name, stored)
                if login or account.name not in stored:
                    account.follow(login)
                else:
                    account.note_unapproved()

    def save(self, name: str, user: User) -> None:
        super().save(name, user)
        self.review()

    def remove(self, name: str) -> None:
        super().remove(name)
        self.review()

    def close(self) -> None:
        with self._changing:
            self._closing.set()
            checkers = list(self._callers)
        for checker in checkers:
            checker.close()

    def _approved(self, name: str, stored: dict[str, str]) -> Login | None:
        entry = LOGINS.parse(name, stored.get(name, ""))
        return entry.value if entry.value and entry in self._approvals else None

    def _authenticate(self, name: str, password: str) -> Login | None:
        login = self._approved(name, self.node.definitions(LOGINS.name))
        hash = login.hash if login else None
        proof = hmac.digest(self._secret, ascii((hash, password)).encode(), "sha256")
        is_known = hmac.compare_digest(proof, self._proofs.get(name, b""))
        if is_known or passwords.is_right(password, hash):
            self._proofs[name] = proof
            return login
        # Someone may have been between saving the user and approving it.
        if login is None and self._approved(name, self.node.definitions(LOGINS.name)):
            return self._authenticate(name, password)
        return None

    def _account(self, name: str, hash: str) -> Account | None:
        accounts = (checker.account for checker in self._callers if not checker.account.ended)
        return next(
            (each for each in accounts if (each.name, each.login.hash) == (name, hash)), None
        )

    def _start_reviewing(self) -> None:
        if self._thread is None:
            self._all_left = threading.Event()
            self._thread = threading.Thread(
                target=self._keep_reviewing,
                args=[self._all_left],
                name="queuescope-logins",
                daemon=True,
            )
            self._thread.start()

    def _leave(self, checker: AccessChecker) -> None:
        with self._changing:
            self._callers.pop(checker, None)
            if self._callers or self._thread is None:
                return
            thread, self._thread = self._thread, None
            self._all_left.set()
        if thread is not threading.current_thread():
            thread.join()

    def _keep_reviewing(self, all_left: threading.Event) -> None:
        while not all_left.wait(REVIEW_SECONDS):
            with self._changing:
                # A round after their end, so that a last answer or an error could still go out.
                ended = {each: by for each, by in self._callers.items() if each.account.ended}
            for checker, caller in ended.items():
                caller.wire.interrupt()
                checker.close()
            try:
                self.review()
            except NodeClosed:
                return
            except MessagingError:  # whatever ails the node, its users meet it too
                continue
