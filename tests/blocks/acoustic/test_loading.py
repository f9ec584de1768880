import csv

import numpy as np
import pytest
import soundfile

from rigflow.blocks.acoustic.loading import load_hits
from rigflow.drivers.errors import ReadError
from rigflow.drivers.soundscape import Soundscape

RATE = 16_000
SAMPLES, TIMES = Soundscape(rate=RATE, hits=6, gap=0.45, jitter=0.05).render()


@pytest.fixture
def wall(tmp_path):
    soundfile.write(tmp_path / "wall.flac", np.column_stack([SAMPLES, 0 * SAMPLES]), RATE)
    return tmp_path / "wall.flac"


def positions(wall, header, rows):
    path = wall.with_name("at.csv")
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


@pytest.mark.parametrize("count", [5, 7])
def test_by_order_the_counts_must_agree(wall, count):
    with pytest.raises(ReadError, match=rf"has 6 hits, but .*at\.csv has {count} positions"):
        list(load_hits(wall, positions(wall, "x,y", [(1, 2)] * count)))


def test_by_time_a_missing_row_moves_no_other_and_is_reported(wall, caplog):
    rows = [(index, 0, time + 0.1) for index, time in enumerate(TIMES) if index != 2]
    hits = load_hits(wall, positions(wall, "x,y,time", rows))
    assert [hit.position and hit.position[0] for hit in hits] == [0, 1, None, 3, 4, 5]
    assert "has 6 hits, but" in caplog.text
    assert "has 5 positions: 5 were paired by time; 1 hits have no position" in caplog.text


def test_a_dense_track_gives_the_place_at_each_hit(wall):
    track = positions(wall, "time,x,y", [(time, 2 * time, 0) for time in np.arange(0, 5, 0.02)])
    np.testing.assert_allclose([hit.position[0] for hit in load_hits(wall, track)], 2 * TIMES, atol=0.025)


def test_times_on_another_clock_are_refused(wall):
    with pytest.raises(ReadError, match=r"no two are within 0\.5 s"):
        list(load_hits(wall, positions(wall, "x,y,time", [(1, 2, f"14:05:0{second}") for second in range(6)])))


def test_a_channel_without_hits_says_so(wall):
    with pytest.raises(ReadError, match=r"no hits were found in .*wall\.flac .* another of its 2 channels"):
        list(load_hits(wall, channel=1))


def test_a_scope_s_capture_is_one_whole_hit(data):
    [hit] = load_hits(data / "formats/scope/lecroy-header.txt")
    assert len(hit.sound.samples) == 3127


def test_a_recording_and_its_positions_through_the_command(rigflow, wall):
    positions(wall, "X (cm),Y (cm),Section", [(10 * index, 5, "AB"[index // 3]) for index in range(6)])
    rigflow.write("truth.csv", "hit,defect\n" + "".join(f"{hit},0\n" for hit in range(1, 7)))
    settings = ["source=wall.flac", "positions=at.csv", "answers=truth.csv", "channel=ch0"]
    run = rigflow("run", "hammering", "--out", "out", *(f"--set={setting}" for setting in settings))
    assert run.returncode == 0, run.stderr
    rows = list(csv.DictReader((rigflow.folder / "out/hits.csv").read_text().splitlines()))
    np.testing.assert_allclose([float(row["time"]) for row in rows], TIMES, atol=0.002)
    assert (rows[4]["x"], rows[4]["section"]) == ("0.4", "B")
