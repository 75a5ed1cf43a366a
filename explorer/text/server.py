"""What the window and the command line both say about serving."""

from collections.abc import Mapping

from engine.service.users import User


def logins_text(users: Mapping[str, User]) -> str:
    """Empty when all is in order."""
    if not users:
        return "There is no login yet, so no program can connect."
    waiting = [f"“{name}”" for name, user in users.items() if not user.approved]
    subject = "This login awaits" if len(waiting) == 1 else "These logins await"
    return f"{subject} approval: {', '.join(waiting)}." if waiting else ""
