"""Export, import, backups and checks."""
