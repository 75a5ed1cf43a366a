"""Why a remote node cannot be used, where its callers need more than the usual classes tell."""

from engine.model.errors import AccessDenied, CertificateChanged, NodeNotFound, NotANode, WrongLogin


class PasswordNeeded(WrongLogin):
    """The node answers, but there is no password to give it."""


class ConsentNeeded(AccessDenied):
    """The password and the messages would cross a network unencrypted. Nothing was sent."""


class OtherCertificate(CertificateChanged):
    """The node showed another certificate than the one that is pinned or expected."""

    fingerprint = ""  # of the one that was shown


class OtherNode(NodeNotFound):
    """Another node now answers at that place."""


class WrongPort(NotANode):
    """The broker is there, but the port is for another protocol."""

    url = ""  # the same, with the right port


# After these, a connection does not log in again: it would not help, and counts against the user.
FINAL = (WrongLogin, CertificateChanged, OtherNode)
