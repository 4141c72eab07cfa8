import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from PIL import Image

from memeapp.batch.formats import read_results
from memeapp.batch.output import LinesFile, alone
from tests.samples import MEMEAPP, ROOT, encoded

pytestmark = pytest.mark.usefixtures("quick")
FACES = ("--only", "faces")


def content(width):
    """A result's width tells which content it is of. That of width 0 is damaged."""
    return encoded(Image.new("RGB", (width, 16))) if width else b"damaged"


def put(name, width):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content(width))


def widths(path):
    """Of each row: its file's folder and name, and its width."""
    rows = [stored.row for stored in read_results(Path(path))]
    return sorted(("/".join(Path(r["path"]).parts[-2:]), r.get("width") or 0) for r in rows)


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_a_finished_run_has_each_file_once_as_it_is_whatever_came_before(cli, tmp_path, ending):
    names = st.sampled_from([f"{month}/{n}.png" for month in ("jan", "feb") for n in (1, 2)])

    class Runs(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.root = Path(tempfile.mkdtemp(dir=tmp_path))
            self.out, self.files = self.root / f"all.{ending}", {}
            for width, name in enumerate(("jan/1.png", "jan/2.png", "feb/1.png"), 16):
                self.save(name, width)

        def save(self, name, width):
            put(self.root / name, width)
            self.files[name] = width

        @rule(name=names, width=st.sampled_from([0, 16, 17, 20]))
        def edit(self, name, width):
            self.save(name, width)

        @rule(old=names, new=names)
        def rename(self, old, new):
            if old in self.files:
                (self.root / old).replace(self.root / new)
                self.files[new] = self.files.pop(old)

        @rule(after=st.integers(0, 2), cut=st.integers(0, 300))
        def kill(self, after, cut):
            """Leaves the files as they were partway through writing a line."""
            write, left, written = LinesFile.write, {}, []

            def dying(output, result):
                write(output, result)
                written.append(result)
                if len(written) > after:
                    left.update({path: path.read_bytes() for path in self.root.glob("all.*")})
                    left[self.root / output.path.name] = output.path.read_bytes()[: -cut or None]
                    raise KeyboardInterrupt

            with mock.patch.object(LinesFile, "write", dying):
                self.analyze(self.root, "jan", "feb")
            for path in self.root.glob("all.*") if left else ():
                path.unlink()
            for path, held in left.items():
                path.write_bytes(held)

        @rule(month=st.sampled_from(["jan", "feb"]))
        def run_inside(self, month):
            if any(name.startswith(month) for name in self.files):
                self.analyze(self.root / month, ".")
                self.check(month)

        @rule()
        def run_on_all(self):
            status, _, err = self.analyze(self.root, "jan", "./feb", self.root / "jan")
            assert status == (0 in self.files.values()), err
            self.check("")

        def analyze(self, folder, *paths):
            os.chdir(folder)
            return cli("analyze", *paths, *FACES, "-o", os.path.relpath(self.out))

        def check(self, month):
            rows = widths(self.out)
            assert len(rows) == len(dict(rows))
            assert {(n, w) for n, w in self.files.items() if n.startswith(month)} <= set(rows)

        def teardown(self):
            self.run_on_all()

    run_state_machine_as_test(Runs, settings=settings(max_examples=8, stateful_step_count=10))


@pytest.mark.parametrize("out", ["all.jsonl", "all.tsv", "all.parquet"])
def test_a_moved_file_keeps_its_result_and_a_deleted_one_its_row(cli, out):
    put("jan/1.png", 16), put("jan/2.png", 17)
    cli("analyze", "jan", *FACES, "-o", out)
    os.remove("jan/2.png"), os.rename("jan", "old")
    err = cli("analyze", "old", *FACES, "-o", out)[2]
    assert "0 analysed, 1 already done, 1 of those moved" in err
    assert widths(out) == [("jan/2.png", 17), ("old/1.png", 16)]
    assert next(read_results(Path(out))).row["source"] == "old/1.png"
    status, _, err = cli("analyze", "jan/2.png", *FACES, "-o", out)
    assert (status, "keeps its earlier result" in err, len(widths(out))) == (1, True, 2)


def test_a_repaired_archive_loses_its_error(cli):
    Path("in.zip").write_bytes(b"PK\x03\x04 cut off")
    assert cli("analyze", "in.zip", *FACES, "-o", "all.jsonl")[0] == 1
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("1.png", content(16))
    assert cli("analyze", "in.zip", *FACES, "-o", "all.jsonl")[0] == 0
    assert widths("all.jsonl") == [("in.zip/1.png", 16)]


def test_resuming_into_parquet_keeps_the_user_s_columns(cli):
    put("jan/1.png", 16), put("jan/2.png", 0)
    cli("analyze", "jan", *FACES, "-o", "all.parquet")
    frame = pd.read_parquet("all.parquet").assign(coder=["ann", "bo"])
    frame.astype({"status": "category"}).to_parquet("all.parquet")
    put("jan/2.png", 17), put("jan/3.png", 18), os.rename("jan/1.png", "jan/one.png")
    assert cli("analyze", "jan", *FACES, "-o", "all.parquet")[0] == 0
    frame = pd.read_parquet("all.parquet")
    assert frame.coder.fillna("").tolist() == ["ann", "", ""]
    assert frame.source.tolist() == ["jan/one.png", "jan/2.png", "jan/3.png"]


def test_a_parquet_file_without_its_whole_results_says_so(cli):
    put("jan/1.png", 16)
    cli("analyze", "jan", *FACES, "-o", "all.parquet")
    pd.read_parquet("all.parquet").drop(columns="result").to_parquet("all.parquet")
    assert 'lacks the column "result"' in cli("report", "all.parquet", "-o", "report.html")[2]


def test_a_stale_partial_file_takes_nothing_from_a_finished_one(cli):
    put("jan/1.png", 16)
    cli("analyze", "jan", *FACES, "-o", "stale.jsonl")
    put("jan/1.png", 20), put("jan/2.png", 17), put("feb/1.png", 18)
    cli("analyze", "jan", *FACES, "-o", "all.parquet")
    shutil.copy("stale.jsonl", "all.parquet.partial.jsonl")
    assert cli("analyze", "feb", *FACES, "-o", "all.parquet")[0] == 0
    assert widths("all.parquet") == [("feb/1.png", 18), ("jan/1.png", 20), ("jan/2.png", 17)]
    assert [path.name for path in Path().glob("*all.*")] == ["all.parquet"]


@pytest.mark.parametrize("out", ["all.csv", "all.parquet", "all.xlsx"])
def test_overwrite_erases_nothing_until_the_run_works(cli, out):
    put("jan/1.png", 16), put("feb/1.png", 17)
    cli("analyze", "jan", *FACES, "-o", out)
    before = Path(out).read_bytes()
    for mistake in (["fbe"], ["feb", "--ray", ""], ["feb", "--captions", "none.csv"]):
        assert cli("analyze", *mistake, *FACES, "-o", out, "--overwrite")[0] > 0
        assert Path(out).read_bytes() == before
    assert cli("analyze", "feb", *FACES, "-o", out, "--overwrite")[0] == 0
    assert widths(out) == [("feb/1.png", 17)]


@pytest.mark.parametrize("out", ["jan/../cap.csv", "jan/1.png"])
def test_the_output_never_replaces_an_input(cli, out):
    put("jan/1.png", 16), Path("cap.csv").write_text("file,caption\n1.png,hi\n")
    before = Path(out).read_bytes()
    arguments = ["--captions", "cap.csv", "-o", out, "--format", "csv", "--overwrite"]
    status, _, err = cli("analyze", "jan", *FACES, *arguments)
    assert (status, "overwrite the input" in err, Path(out).read_bytes()) == (2, True, before)


def test_a_second_run_is_refused_whatever_its_scratch_folder(tmp_path):
    put("jan/1.png", 16)
    with alone(tmp_path / "all.jsonl"):
        command = [*MEMEAPP, "analyze", "jan", *FACES, "-o", "all.jsonl"]
        environment = os.environ | {"TMPDIR": str(tmp_path / "jan"), "PYTHONPATH": str(ROOT)}
        second = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "Another memeapp is writing" in second.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["jan"]


def test_a_workbook_is_finished_by_the_same_command_and_then_left_alone(cli):
    put("jan/1.png", 16), put("jan/2.png", 17)
    write = LinesFile.write

    def once(output, result):
        write(output, result)
        raise KeyboardInterrupt

    command = ("analyze", "jan", *FACES, "-o", "all.xlsx")
    with mock.patch.object(LinesFile, "write", once):
        assert cli(*command)[0] == 130
    assert "1 analysed, 1 already done" in cli(*command)[2]
    assert widths("all.xlsx") == [("jan/1.png", 16), ("jan/2.png", 17)]
    before = Path("all.xlsx").read_bytes()
    assert cli(*command)[0] == 0
    put("jan/3.png", 18)
    assert (cli(*command)[0], Path("all.xlsx").read_bytes()) == (1, before)


def test_results_that_do_not_say_where_their_files_are_are_not_resumed(cli):
    put("jan/1.png", 16)
    Path("all.jsonl").write_text(printed := cli("analyze", "jan", *FACES, "--format", "jsonl")[1])
    assert json.loads(printed)["path"] is None
    assert "does not say where" in cli("analyze", "jan", *FACES, "-o", "all.jsonl")[2]


def test_a_line_break_typed_into_a_cell_does_not_shift_which_row_is_replaced(cli):
    put("jan/1.png", 16), put("jan/2.png", 17), put("jan/3.png", 18)
    command, out = ("analyze", "jan", *FACES, "-o", "all.csv"), Path("all.csv")
    cli(*command)
    out.write_bytes(out.read_bytes().replace(b"1.png,ok,,,", b'1.png,ok,,"two\nlines",', 1))
    put("jan/2.png", 19)
    assert cli(*command)[0] == 0
    assert widths(out) == [("jan/1.png", 16), ("jan/2.png", 19), ("jan/3.png", 18)]
    assert b'"two\nlines"' in out.read_bytes()
