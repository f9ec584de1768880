"""How a command ends."""

DONE, FAILED, MISUSED, INTERRUPTED = 0, 1, 2, 130


class UsageError(Exception):
    """The command cannot do what was typed."""
