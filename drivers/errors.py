"""The exceptions that drivers raise."""


class ReadError(Exception):
    """A file cannot be used. The message names the file, the line if there is one, and the cause."""


class PlaybackError(Exception):
    """This machine cannot play sound."""
