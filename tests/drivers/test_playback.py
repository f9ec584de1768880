import sys

import pytest

from rigflow.drivers.errors import PlaybackError
from rigflow.drivers.playback import play

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows plays sound with no outside program")


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


def test_a_player_that_fails_gives_way_to_the_next(install, tmp_path):
    install("paplay", "exit 1")
    install("aplay", 'echo played > "$2"')
    play(tmp_path / "a b.wav")
    assert (tmp_path / "a b.wav").read_text() == "played\n"


def test_silence_is_explained(install, tmp_path):
    with pytest.raises(PlaybackError, match=r"none of .*aplay.* is installed"):
        play(tmp_path / "a.wav")
    install("aplay", "exit 1")
    with pytest.raises(PlaybackError, match="aplay failed"):
        play(tmp_path / "a.wav")
