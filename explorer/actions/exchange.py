from explorer.commands import Command

COMMANDS: tuple[Command, ...] = ()
FILE_MENU: tuple[str, ...] = ()
QUEUE_MENU: tuple[str, ...] = ()
LIST_MENU: tuple[str, ...] = ()
