"""Playing a WAV file with the player that the system already has."""

import shutil
import subprocess
import sys
from pathlib import Path

from rigflow.drivers.errors import PlaybackError

PLAYERS = (("afplay",), ("pw-play",), ("paplay",), ("aplay", "-q"), ("ffplay", "-nodisp", "-autoexit", "-v", "error"))
PATIENCE = 10.0
"""Seconds after which a player is taken to be waiting for a sound server that will not come."""


def play(path: Path) -> None:
    """Play a file of a few seconds to its end, or raise `PlaybackError` saying why nothing could."""
    if sys.platform == "win32":
        import winsound

        try:
            winsound.PlaySound(str(path), winsound.SND_FILENAME | winsound.SND_NODEFAULT)
        except RuntimeError as error:
            raise PlaybackError(str(error)) from None
    else:
        _run_first_working_player(path)


def _run_first_working_player(path: Path) -> None:
    installed = [player for player in PLAYERS if shutil.which(player[0])]
    if not installed:
        raise PlaybackError(f"none of {', '.join(player[0] for player in PLAYERS)} is installed")
    for player in installed:
        try:
            subprocess.run([*player, path], stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=PATIENCE)
        except (OSError, subprocess.SubprocessError):
            continue
        return
    raise PlaybackError(f"{', '.join(player[0] for player in installed)} failed; is there a sound device?")
