import csv
from datetime import time

import numpy as np
import openpyxl
import pytest
import soundfile

from rigflow.drivers import tables
from rigflow.drivers.errors import ReadError
from rigflow.drivers.survey import read_hits, read_truth
from rigflow.drivers.tables import format_row


@pytest.fixture
def save(tmp_path):
    (tmp_path / "wav").mkdir()
    for name, level in (("a", 0.25), ("b", 0.5)):
        soundfile.write(tmp_path / f"wav/{name}.wav", [level], 8000)

    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y\nwav/a.wav,0.04,1.5\nwav/b.wav,-2,0\n",
        "\ufefffile;x;y\r\nwav\\a.wav;0,04;1,5\r\nwav\\b.wav;-2;0\r\n;;\r\n",
        "Wall 3, north side,,\n\n File , X (mm),Y [cm],note\nwav/a.wav,40,150,damp\n,,,\nwav/b.wav,-2000,0\n",
        'sep=,\nfile,x,y\n"wav/a.wav","0,04","1,5"\nfile,x,y\nwav/b.wav,\N{MINUS SIGN}2,0',
        "y_m\tx_mm\tFILE\r1.5\t4E1\twav/a.wav\r0\t-2e3\twav/b.wav\r",
        "file,x,y\n,(mm),cm\nwav/a.wav,40,150\nwav/b.wav,-2000,0\n",
    ],
)
def test_spreadsheet_tables_read_as_clean_ones(save, text):
    hits = list(read_hits(save(text)))
    assert [(hit.number, hit.sound.samples[0]) for hit in hits] == [(1, 0.25), (2, 0.5)]
    np.testing.assert_allclose([hit.position for hit in hits], [(0.04, 1.5), (-2, 0)])


def test_positions_and_times_are_optional_for_each_hit(save):
    hits = read_hits(save("file,x,y,time (ms)\nwav/a.wav,,,500\nwav/b.wav,1,2,\n"))
    assert [(hit.position, hit.time) for hit in hits] == [(None, 0.5), ((1, 2), None)]


@pytest.mark.parametrize(("second", "first"), [("1", "0"), ("10", "9"), ("02", "01"), ("2.0", "1.0")])
def test_positions_follow_their_numbers_wherever_those_start(save, second, first):
    positions = save(f"hit,x,y\n{second},3,4\n{first},1,2\n", "at.csv")
    assert [hit.position for hit in read_hits(save("file\nwav/a.wav\nwav/b.wav\n"), positions)] == [(1, 2), (3, 4)]


def test_positions_from_their_own_table_must_match_in_number(save):
    source = save("file\nwav/a.wav\nwav/b.wav\n")
    assert [hit.position for hit in read_hits(source, save("x,y\n1,2\n3,4\n", "at.csv"))] == [(1, 2), (3, 4)]
    with pytest.raises(ReadError, match=r"has 2 hits, but .*at\.csv has 1 positions"):
        list(read_hits(source, save("x,y\n1,2\n", "at.csv")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: no header"),
        ("file,x,y\n", "1: there are no hits"),
        ("file,x,X (mm),y\n", "1: there are two columns called x"),
        ("file,x (px),y\nwav/a.wav,1,2\n", "1: x is in 'px'"),
        ("file,x\nwav/a.wav,1\n", "2: y is missing"),
        ("file,x,y\n\nwav/a.wav,left,2\n", "3: x is 'left'"),
        ("file,x,y\nwav/a.wav,1e999,2\n", "2: x is '1e999'"),
        ("file,x,y\nwav/a.wav,0,04,1,5\n", "2: 5 cells under 3"),
        ('file,x,y\nwav/a.wav,"1,234",2\n', "2: .*decimals or thousands"),
        ("file;x;y\nwav/a.wav;1.234;2\n", "2: .*decimals or thousands"),
        ("file,x,y\n,1,2\n", "2: this row names no file"),
        ("file\nwav/a.wav\nwav/c.wav\n", r"3: cannot read .*c\.wav"),
        ("file\nwav/é.wav\n".encode("cp1252"), "2: .*CSV UTF-8"),
    ],
)
def test_a_bad_table_gives_file_line_and_cause(save, text, message):
    with pytest.raises(ReadError, match=rf"table\.csv:{message}"):
        list(read_hits(save(text)))


def test_the_size_limit_is_stated(save, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10**6)
    with pytest.raises(ReadError, match="larger than the 1 MB"):
        read_truth(save("\n" * (10**6 + 1)))


def test_truth_is_yes_no_or_unknown(save):
    truth = read_truth(save("Hit;Defect\n2;1\n1;0\n3;\n4;TRUE\n5,0;0,0\n6\n"))
    assert truth == {1: False, 2: True, 3: None, 4: True, 5: False, 6: None}


@pytest.mark.parametrize(
    ("row", "cause"), [("0,1", "numbered 1, 2"), ("1,0", "listed twice"), ("2,0.5", "write 1, 0"), ("2,10", "write 1")]
)
def test_bad_truth_is_refused(save, row, cause):
    with pytest.raises(ReadError, match=rf"table\.csv:3: .*{cause}"):
        read_truth(save(f"hit,defect\n1,1\n{row}\n"))


def test_written_text_stays_text_in_a_spreadsheet():
    line = format_row(["=1+1", 'a,"b"\nc', -1.5, None, np.nan, 100_000.0])
    assert next(csv.reader([line])) == ["'=1+1", 'a,"b"\nc', "-1.5", "", "", "100000"]


def workbook(path, *rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_as_a_clean_table(save, tmp_path):
    rows = ["Wall 3"], [], ["File name", "X (mm)", "y", "Section", "Time"], ["WAV\\A.wav", 40, 1.234, 7, time(0, 1, 2)]
    [hit] = read_hits(workbook(tmp_path / "a.xlsx", *rows))
    assert (hit.sound.samples[0], hit.position, hit.section, hit.time) == (0.25, (0.04, 1.234), "7", 62)


def test_a_workbook_that_is_too_large_or_cut_is_refused(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", ["file"])
    monkeypatch.setattr("rigflow.drivers.workbook.MAX_UNPACKED", 1000)
    with pytest.raises(ReadError, match="unpacks to more than"):
        list(read_hits(path))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ReadError, match=r"a\.xlsx as a workbook"):
        list(read_hits(path))


def test_sections_ignore_letter_case_but_not_gaps(save):
    text = "file,x,y,section\nwav/a.wav,1,2,Wall A\nwav/b.wav,1,2,wall  a\nwav/b.wav,1,2,"
    assert [hit.section for hit in read_hits(save(text + "B"))] == ["Wall A", "Wall A", "B"]
    with pytest.raises(ReadError, match="4: section is empty"):
        list(read_hits(save(text)))


@pytest.mark.parametrize(
    "text", ["hit,x,y\n2,3,4\n1,1,2\n", "file,x,y\nC:\\B.WAV,3,4\na.wav,1,2\n", "time,x,y\n9.2,3,4\n7,0,0\n4.9,1,2"]
)
def test_positions_sorted_another_way_still_meet_their_hits(save, text):
    hits = read_hits(save("file,time\nwav/a.wav,5\nwav/b.wav,9\n"), save(text, "at.csv"))
    assert [(hit.position, hit.time) for hit in hits] == [((1, 2), 5), ((3, 4), 9)]


def test_files_of_one_name_are_paired_by_their_folders(save, tmp_path):
    soundfile.write(tmp_path / "a.wav", [0.125], 8000)
    source = save("file\nwav/a.wav\n./a.wav\n")
    hits = read_hits(source, save("file,x,y\na.wav,3,4\nC:\\Wall\\WAV\\a.wav,1,2\n", "at.csv"))
    assert [hit.position for hit in hits] == [(1, 2), (3, 4)]


def levels(source):
    return [float(hit.sound.samples[0]) for hit in read_hits(source)]


def test_a_folder_is_read_in_natural_order_without_its_side_files(save, tmp_path):
    for name, level in (("hit10.WAV", 0.5), ("Hit2.flac", 0.25), ("hit1.wav", 0.125)):
        soundfile.write(tmp_path / name, [level], 8000)
    for name in ("._hit1.wav", "Thumbs.db", "notes.txt", "photo.jpg", "hits.csv"):
        save("hit,x\n1,1\n2,2\n", name)
    assert levels(tmp_path) == [0.125, 0.25, 0.5]
    soundfile.write(tmp_path / "hit1.flac", [0.0], 8000)
    with pytest.raises(ReadError, match="has hit1 in 2 formats"):
        levels(tmp_path)


def test_a_folder_s_own_table_is_followed(save, tmp_path, caplog):
    save("file\nb.wav\n", "wav/hits.csv")
    assert levels(tmp_path / "wav") == [0.5]
    assert "has 2 recordings, but only the 1 in hits.csv" in caplog.text


def test_a_folder_of_exports_leaves_out_its_tables(save, tmp_path):
    save("x,y\n0.1,1\n0.2,1\n", "positions.csv"), save("hit,defect\n1,1\n2,0\n", "truth.csv"), save("Damp", "notes.txt")
    with pytest.raises(ReadError, match="holds no recordings"):
        levels(tmp_path)
    save("0,3\n0.001,1\n", "10.csv"), save("0,2\n0.001,1\n", "9.csv")
    assert levels(tmp_path) == [2, 3]
