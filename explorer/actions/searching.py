from explorer.commands import Command

COMMANDS: tuple[Command, ...] = ()
EDIT_MENU: tuple[str, ...] = ()
VIEW_MENU: tuple[str, ...] = ()
