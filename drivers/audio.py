"""A sound in memory."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sound:
    """One channel of samples, in the unit of their source, at `rate` samples a second."""

    samples: NDArray[np.float32]
    rate: float
    full_scale: float | None = None
    """Where the recorder clipped, if flat tops may not show it."""

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate


def wav_bytes(sound: Sound) -> bytes:
    """The sound as a 16-bit WAV file, which every player and browser takes."""
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, sound.samples, round(sound.rate), format="WAV", subtype="PCM_16")
    return file.getvalue()
