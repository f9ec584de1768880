"""Sound files, through libsndfile."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.errors import ReadError

MAX_SAMPLES = 10_000_000
"""The most samples read from one file, over all its channels: 52 s of mono at 192 kHz."""


@dataclass(frozen=True)
class Sound:
    """One channel of samples, where 1 is full scale, at `rate` samples a second."""

    samples: NDArray[np.float32]
    rate: float

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate


def read_sound(path: Path) -> Sound:
    """Read the first channel of a file. Channels are not mixed, as they may be different sensors."""
    import soundfile

    try:
        # Python opens the file because libsndfile calls a missing or forbidden one just "System error".
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if (size := file.frames * file.channels) > MAX_SAMPLES:
                raise ReadError(f"{path} has {size:,} samples, and the limit is {MAX_SAMPLES:,}: cut it into hits")
            samples = file.read(dtype="float32", always_2d=True)[:, 0].copy()
            rate = float(file.samplerate)
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        raise ReadError(f"cannot read {path} as sound: {error.error_string}") from None
    if not np.isfinite(samples).all():
        raise ReadError(f"{path} has samples that are not finite numbers")
    return Sound(samples, rate)


def wav_bytes(sound: Sound) -> bytes:
    """The sound as a 16-bit WAV file, which every player and browser takes."""
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, sound.samples, round(sound.rate), format="WAV", subtype="PCM_16")
    return file.getvalue()
