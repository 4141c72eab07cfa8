import hashlib
import io
import json
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from memeapp.batch import inputs, runner
from memeapp.batch.captions import UNLIKE
from memeapp.batch.formats import read_results
from memeapp.batch.inputs import Inputs, Item, item_at
from memeapp.batch.runner import Batch
from memeapp.cli import main
from memeapp.pipeline.pipeline import Pipeline
from tests.samples import CAPTION, HATEFUL, MEMEAPP, ROOT, card, encoded

pytestmark = pytest.mark.usefixtures("quick")


def analysed(cli, *arguments, only="text"):
    _, out, err = cli("analyze", *arguments, "--only", only, "--format", "jsonl")
    return [json.loads(line) for line in out.splitlines()], err


def test_skipped_files_are_named(cli, folder):
    for name in ("notes.txt", *(f"{n}.json" for n in range(13))):
        (folder / name).write_text("words")
    err = analysed(cli, folder, only="faces")[1]
    assert f"not a picture: {folder / 'notes.txt'}" in err
    assert "Skipped 3 more .json files." in err


def test_a_wildcard_that_the_shell_left_is_expanded(cli):
    os.mkdir("memes [1]")
    for name in ("a.png", "b.png", "c.jpg"):
        card().save(f"memes [1]/{name}")
    found, _ = analysed(cli, "memes [1]/*.png", "none*.png", only="faces")
    assert [(Path(row["source"]).name, row["status"]) for row in found] == [
        *[("a.png", "ok"), ("b.png", "ok"), ("none*.png", "error")]
    ]


def test_a_cp1252_console_takes_any_name(monkeypatch):
    for stream in ("stdout", "stderr"):
        monkeypatch.setattr(
            sys, stream, io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
        )
    assert main(["analyze", "--text", "😀", "--only", "text", "-o", "结果.jsonl"]) == 0
    assert main(["report", "结果.jsonl", "-o", "结果.html"]) == 0
    assert b"\\u7ed3" in sys.stdout.buffer.getvalue()


def test_a_member_s_unmarked_utf8_name_is_read_and_a_damaged_member_is_an_error_row(cli):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("bad.bmp", encoded(card(), "BMP"), zipfile.ZIP_LZMA)
        archive.writestr("cafXX.png", encoded(card()))
    packed = Path("in.zip").read_bytes().replace(b"cafXX", "café".encode())
    Path("in.zip").write_bytes(packed[:50] + b"\xff" * 20 + packed[70:])
    Path("cap.csv").write_text(f"file,caption\ncafé.png,{CAPTION}!\n", "utf-8")
    (bad, good), _ = analysed(cli, "in.zip", "--captions", "cap.csv")
    assert (bad["status"], good["source"]) == ("error", "in.zip/café.png")
    assert good["text"]["value"] == f"{CAPTION}!"
    assert item_at(good["source"]).member == 1


def test_a_large_file_is_hashed_and_decoded_from_the_disk(reader, monkeypatch):
    card().save("big.png")
    monkeypatch.setattr(inputs, "_HELD_BYTES", 100)
    item = Item.of_file("big.png")
    assert Inputs().meme(item) == (
        item.path,
        hashlib.sha256(Path("big.png").read_bytes()).hexdigest(),
    )
    result = Batch(reader._pipeline).analyze(item)
    assert (result.source, result.text.value) == ("big.png", CAPTION)


def test_closing_a_batch_waits_for_the_threads_of_an_abandoned_run(pipeline, folder):
    before, batch = set(threading.enumerate()), Batch(pipeline.using(only="faces"))
    results = batch.run(batch.inputs.expand([str(folder)]))
    next(results)
    batch.close()
    assert set(threading.enumerate()) <= before


def test_a_reader_that_leaves_early_ends_the_run_quietly():
    os.mkdir("many")
    for index in range(300):
        card("", (16 + index, 16)).save(f"many/{index}.png")
    command = [*MEMEAPP, "analyze", "many", "--only", "faces", "--format", "jsonl"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **pipes) as run:
        run.stdout.readline()
        run.stdout.close()
        assert b"Error" not in run.stderr.read()
    assert run.returncode == 1


@pytest.mark.parametrize("name", ["out.tsv", "out.XLSX", "out.csv"])
@pytest.mark.parametrize("text", ["=1+1\tcafé", "{=1+1}", "007"])
def test_a_file_is_what_its_ending_says_and_text_stays_text(cli, name, text):
    assert cli("analyze", "--text", text, "--only", "text", "-o", name)[0] == 0
    starts = {"out.tsv": "\ufeffsource\t", "out.csv": "\ufeffsource,", "out.XLSX": "PK"}
    assert Path(name).read_bytes().startswith(starts[name].encode())
    assert [each.row["text"] for each in read_results(Path(name))] == [text.replace("\t", "\\t")]


@pytest.mark.parametrize("wrong", [["-o", "out.xls"], ["-o", "out.xlsx", "--format", "csv"]])
def test_an_ending_that_would_mislead_is_refused(cli, wrong):
    assert (cli("analyze", "--text", "hi", *wrong)[0], os.listdir()) == (2, [])


@pytest.mark.parametrize("format_", ["jsonl", "csv"])
def test_results_that_powershell_redirected_open(cli, format_):
    out = cli("analyze", "--text", "Good morning", "--only", "text", "--format", format_)[1]
    Path("out").write_text(out.encode().decode("cp437"), "utf-16")
    assert [stored.row["text"] for stored in read_results(Path("out"))] == ["Good morning"]
    assert cli("report", "out", "-o", "report.html")[0] == 0


@pytest.mark.parametrize("given", [["--post", HATEFUL], ["--captions", "posts.csv"]])
def test_a_post_is_judged_with_the_caption_and_does_not_replace_it(cli, given):
    card().save("a.png")
    Path("posts.csv").write_text(f"file,post\na.png,{HATEFUL}\n")
    (row,), _ = analysed(cli, "a.png", *given, only="text,misogyny")
    assert (row["text"]["value"], row["post"], row["misogyny"]["present"]) == (
        CAPTION,
        HATEFUL,
        True,
    )


@pytest.mark.parametrize(
    ("text", "noted"), [("lol so true", True), ("Have a wonderfull day!", False)]
)
def test_a_caption_that_is_not_the_picture_s_gets_a_note(cli, text, noted):
    card().save("a.png")
    (row,), err = analysed(cli, "a.png", "--text", text)
    assert [UNLIKE in said for said in (" ".join(row["notes"]), err)] == [noted, noted]


@pytest.mark.parametrize(("caption", "notes", "reads"), [(CAPTION, 0, [2]), ("lol", 5, [6, 7])])
def test_only_a_sample_is_read_unless_it_disagrees(cli, monkeypatch, caption, notes, reads):
    monkeypatch.setattr(runner, "SAMPLE", 2)
    read, seen = Pipeline.read, []
    monkeypatch.setattr(Pipeline, "read", lambda *given: seen.append(1) or read(*given))
    for index in range(5):
        card(size=(600, 80 + index)).save(f"{index}.png")
    Path("cap.csv").write_text("file,text\n" + "".join(f"{n}.png,{caption}\n" for n in range(5)))
    found, _ = analysed(cli, ".", "--captions", "cap.csv")
    assert (sum(bool(row["notes"]) for row in found), len(seen) in reads) == (notes, True)


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv", "out.parquet", "out.xlsx", "out.db"])
def test_a_star_or_a_folder_that_lists_the_run_s_own_files_resumes_in_silence(cli, out):
    card("").save("a.png")
    Path("cap.csv").write_text("file,post\na.png,hi\n")
    options = ["--only", "faces", "--captions", "cap.csv", "-o", out]
    assert cli("analyze", *os.listdir(), *options) == (0, "", "")
    for paths in (os.listdir(), ["."]):
        status, _, err = cli("analyze", *paths, *options)
        assert (status, err.splitlines()[-1]) == (0, "0 analysed, 1 already done.")
    before = Path(out).read_bytes()
    assert cli("analyze", out, "-o", out, "--only", "faces", "--overwrite")[0] == 1
    assert Path(out).read_bytes() == before


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))


@pytest.mark.parametrize(
    "listing", ["BMW.png\0é.png\0".encode(), "BMW.png\r\né.png\r\n".encode("utf-16")]
)
def test_paths_come_on_stdin_as_find_and_powershell_write_them(cli, monkeypatch, listing):
    card("").save("BMW.png"), card("").save("é.png")
    pipe_in(monkeypatch, listing)
    found, _ = analysed(cli, "-", only="faces")
    assert [(row["source"], row["status"]) for row in found] == [("BMW.png", "ok"), ("é.png", "ok")]


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_picture_on_stdin_is_not_taken_for_paths(cli, monkeypatch, kind):
    pipe_in(monkeypatch, encoded(card(), kind))
    status, out, err = cli("analyze", "-", "--only", "faces")
    assert (status, out, "Give its path" in err) == (2, "", True)


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "index": False}])
def test_results_that_pandas_or_a_spreadsheet_saved_again_open_the_same(style):
    original = ROOT / "tests/fixtures/format-1/results.csv"
    frame = pd.read_csv(original).assign(remark="look\nagain")
    frame["humour"] = frame["humour"].map({True: "WAHR", False: "FALSCH"})
    frame.to_csv("again.csv", **style)
    assert [stored.row for stored in read_results(Path("again.csv"))] == [
        stored.row | {"remark": "look\nagain"} for stored in read_results(original)
    ]


def test_a_report_does_not_replace_a_table(cli):
    Path("out.csv").write_text("mine")
    status = cli("report", ROOT / "tests/fixtures/format-1/results.csv", "-o", "out.csv")[0]
    assert (status, Path("out.csv").read_text()) == (2, "mine")


def test_without_pyav_a_video_is_an_error_row_and_the_run_goes_on(cli, monkeypatch):
    Path("a.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(99))
    card("").save("b.gif", append_images=[card("", paper="red")])
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "memeapp.media.video", raising=False)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    (video, animation), _ = analysed(cli, ".", only="faces")
    assert "Video needs PyAV" in video["error"]
    assert "stand-alone build" in video["error"]
    assert animation["status"] == "ok"
