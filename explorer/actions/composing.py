from explorer.commands import Command

COMMANDS: tuple[Command, ...] = ()
MESSAGE_MENU: tuple[str, ...] = ()
VIEW_MENU: tuple[str, ...] = ()
LIST_MENU: tuple[str, ...] = ()
