import csv
import io
import json
import os
import resource
import shutil
import signal
import subprocess
import zipfile

import pytest
from pyarrow import parquet

from memeapp.batch.formats import read_results
from tests.samples import MEMEAPP, card, encoded


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def cards(tmp_path):
    (folder := tmp_path / "cards").mkdir()
    for index in range(30):
        card(f"MEME NUMBER {index + 20}").save(folder / f"{index:02}.png")
    return folder


def test_a_folder_s_clutter_twins_and_bad_files_are_counted(cli, folder):
    (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (folder / "empty.png").touch()
    shutil.copy(folder / "cat.jpg", folder / "twin")
    status, out, err = cli("analyze", folder, "--only", "text", "--format", "jsonl")
    found = {os.path.basename(row["source"]): row for row in rows(out)}
    assert (status, len(found), found["empty.png"]["error"]) == (1, 6, "The file is empty.")
    assert found["twin"]["text"] == found["cat.jpg"]["text"]
    assert "6 analysed, 1 identical to another, 1 failed, 1 skipped" in err


def test_a_zip_is_read_in_place(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ("../outside.png", "__MACOSX/._outside.png"):
            archive.writestr(name, encoded(card("FROM A ZIP")))
    (row,) = rows(cli("analyze", tmp_path / "in.zip", "--only", "text", "--format", "jsonl")[1])
    assert row["text"]["value"] == "FROM A ZIP"
    assert not (tmp_path.parent / "outside.png").exists()


def test_paths_come_on_standard_input(folder):
    listing = f"{folder / 'cat.jpg'}\r\n\n{folder / 'coffee.jpg'}\n"
    out = subprocess.check_output(
        [*MEMEAPP, "analyze", "--only", "text", "--format", "jsonl"], input=listing.encode()
    )
    assert [row["source"] for row in rows(out)] == listing.split()


@pytest.mark.parametrize(
    ("name", "stop"),
    [("out.jsonl", signal.SIGKILL), ("out.csv", signal.SIGINT), ("out.parquet", signal.SIGKILL)],
)
def test_a_stopped_run_resumes_with_each_file_once(cli, cards, tmp_path, name, stop):
    arguments = ["analyze", cards, "--only", "text", "-o", tmp_path / name]
    with subprocess.Popen([*MEMEAPP, *arguments]) as process:
        while process.poll() is None and not any(
            p.read_bytes().count(b"\n") > 2 for p in tmp_path.glob("out.*")
        ):
            pass
        process.send_signal(stop)
    status, _, err = cli(*arguments)
    assert status == 0
    assert "already done" in err
    assert [stored.row["text"] for stored in read_results(tmp_path / name)] == [
        f"MEME NUMBER {i}" for i in range(20, 50)
    ]


def test_a_full_disk_stops_the_run_and_loses_nothing(cli, cards, tmp_path):
    arguments = ["analyze", cards, "--only", "text", "-o", tmp_path / "out.jsonl"]
    full = subprocess.run(
        [*MEMEAPP, *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1
    assert "the same command resumes" in full.stderr
    assert cli(*arguments)[0] == 0
    assert len({row["source"] for row in rows((tmp_path / "out.jsonl").read_text())}) == 30


@pytest.mark.parametrize("earlier", ["other options", "my own notes\n", "a,b\n1,2\n"])
def test_an_output_file_is_never_mixed_or_overwritten_unasked(cli, folder, tmp_path, earlier):
    out = tmp_path / "out.jsonl"
    if earlier == "other options":
        cli("analyze", folder / "cat.jpg", "--only", "faces", "-o", out)
    else:
        out.write_text(earlier)
    before = out.read_bytes()
    status, _, err = cli("analyze", folder, "--only", "text", "-o", out)
    assert (status, out.read_bytes()) == (1, before)
    assert "--overwrite" in err
    assert cli("analyze", folder, "--only", "text", "-o", out, "--overwrite")[0] == 0


def test_captions_replace_ocr_and_stay_text_in_a_spreadsheet(cli, folder, tmp_path):
    table = tmp_path / "captions.csv"
    table.write_text(
        "\ufeffMy memes;\n\nFile Name;CAPTION\nCAT.jpg;=1+1 café\n;\nnone.jpg;x\n", encoding="utf-8"
    )
    _, out, err = cli("analyze", folder, "--only", "text", "--captions", table, "--format", "csv")
    texts = [row["text"] for row in csv.DictReader(io.StringIO(out))]
    assert out.startswith("\ufeff")
    assert texts[1:3] == ["'=1+1 café", "GOOD MORNING HAVE A WONDERFUL DAY"]
    assert 'line 6: no picture matches "none.jpg"' in err


def test_a_name_or_caption_cannot_steer_the_terminal(cli, folder):
    shutil.copy(folder / "cat.jpg", name := folder / "\x1b[2Jcat.jpg")
    out = cli("analyze", name, "--only", "text", "--text", "\x1b]0;title\x07")[1]
    assert "\x1b" not in out
    assert "\\x1b[2Jcat.jpg" in out


def test_parquet_has_typed_columns_and_the_format_version(cli, folder, tmp_path):
    cli("analyze", folder / "cat.jpg", "-o", tmp_path / "out.parquet")
    (row,) = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert (row["format"], row["misogyny"], row["text"]) == (
        2,
        False,
        "YOU WOKE ME UP FOR THIS NONSENSE?",
    )


@pytest.mark.parametrize(
    "arguments", [["x.jpg", "--only", "colour"], ["x.jpg", "--format", "parquet"]]
)
def test_a_wrong_call_exits_with_two(cli, arguments):
    assert cli("analyze", *arguments)[0] == 2
