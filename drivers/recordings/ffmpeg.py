"""MP3, m4a and the sound of videos, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings.recording import CHUNK, Piece, Recording, cut_short, numbered

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

CONTAINERS = "aac,amr,asf,avi,caf,flac,matroska,mov,mp3,mpegts,wav"
"""FFmpeg's playlist formats are left out, as they would open other files and addresses."""
SLACK = 0.1
"""Seconds by which a codec's padding may put the sound out of step with the container's times."""


@contextmanager
def open_ffmpeg(path: Path) -> Iterator[Recording]:
    import av

    options = {"format_whitelist": CONTAINERS}
    try:
        with av.open(f"file:{path}", container_options=options, metadata_errors="replace") as container:
            stream = next((one for one in container.streams.audio if one.codec_context and one.rate), None)
            if stream is None:
                raise ReadError(f"{path} has no sound track")
            channels = numbered(stream.channels, float(stream.rate))
            yield Recording(path, channels, lambda rows: _pieces(path, container, stream, rows), full_scale=1.0)
    except av.FFmpegError as error:
        cause = f"it is damaged, cut short or in no known format ({error.strerror})"
        raise ReadError(f"cannot read {path} as sound: {cause}") from None


def _pieces(path: Path, container: "InputContainer", stream: "AudioStream", rows: list[int]) -> Iterator[Piece]:
    from av import AudioResampler

    # The rate stays as it is: this only converts to floats, and gathers the codec's small frames into chunks.
    gatherer = AudioResampler("fltp", frame_size=CHUNK)
    rate, channels = stream.rate, stream.channels
    zero = (container.start_time or 0) / 1e6
    start: float | None = None
    due = 0.0
    for frame in _frames(path, container, stream):
        if (frame.rate, frame.layout.nb_channels) != (rate, channels):
            raise ReadError(f"{path} changes its rate or channels at {due:.1f} s: export each part by itself")
        time = due if frame.time is None else frame.time - zero
        if abs(time - due) > SLACK or (time > 0 and not due):
            yield from _floats(gatherer.resample(None), start, rows)
            gatherer, start, due = AudioResampler("fltp", frame_size=CHUNK), time, time
        due += frame.samples / rate
        frame.pts = None
        if gathered := gatherer.resample(frame):
            yield from _floats(gathered, start, rows)
            start = None
    yield from _floats(gatherer.resample(None), start, rows)


def _floats(frames: "list[AudioFrame]", start: float | None, rows: list[int]) -> Iterator[Piece]:
    for index, frame in enumerate(frames):
        yield None if index else start, frame.to_ndarray()[rows]


def _frames(path: Path, container: "InputContainer", stream: "AudioStream") -> "Iterator[AudioFrame]":
    """The decoded sound. All tracks count towards the file's length, since the picture may outlast the sound."""
    end = 0.0
    for packet in container.demux():
        if packet.is_corrupt:
            raise cut_short(path, f"the data at {end:.1f} s is incomplete")
        if packet.pts is not None and packet.time_base:
            unit = packet.time_base
            end = max(end, (packet.pts + (packet.duration or 0)) * unit.numerator / unit.denominator)
        if packet.stream is stream:
            yield from stream.decode(packet)
    # Without an encoder's header, which also gives a start time, these formats' lengths are guesses from the bit rate.
    guessed = container.format.name in ("aac", "amr", "mp3") and not stream.start_time
    if not guessed and end < (stated := (container.duration or 0) / 1e6) - SLACK:
        raise cut_short(path, f"it ends after {end:.1f} of {stated:.1f} s")
