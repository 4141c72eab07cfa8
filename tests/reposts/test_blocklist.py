import json
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image, ImageOps

from memeapp import Analyzer, Collection
from memeapp.batch import cluster
from memeapp.reposts.blocklist import FILE, Blocklist, Entry
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis, BlocklistMatch
from tests.reposts.memes import meme, saved
from tests.reposts.test_pdq import REFERENCE
from tests.samples import EXAMPLES, ROOT, encoded, kitten, man
from trainers.datasets.reposts import in_screenshot

FIXTURES = ROOT / "tests/fixtures/blocklist-1"
KITTEN = REFERENCE["chelsea"][0]


@pytest.fixture
def blocklist(own_home):
    return Blocklist()


@pytest.fixture
def listed(blocklist, pipeline):
    """The notes that a picture matches."""
    return lambda picture: [
        match.note for match in blocklist.matches(pipeline.fingerprint(picture))
    ]


def test_a_running_analyzer_follows_the_list(blocklist):
    analyzer, repost = Analyzer(device="cpu"), in_screenshot(meme(), random.Random(0))
    before = analyzer.analyze(repost)
    assert before.blocklist == ()
    assert not blocklist.path.exists()

    number = blocklist.add(Analysis.from_dict(analyzer.analyze(meme()).to_dict()), "spam")
    for result in (
        analyzer.analyze(repost),
        analyzer.analyze(repost, text="have a nice day"),
        analyzer.revise(before, "have a nice day"),
        analyzer.using(only="faces").analyze(repost),
    ):
        assert result.blocklist == (BlocklistMatch(number, "spam"),)
        assert result.flagged
        assert result.reasons[0] == "blocklist"
    assert analyzer.analyze(meme("cats are not always")).blocklist == ()

    blocklist.remove(number)
    assert analyzer.analyze(repost) == before
    blocklist.add(before)
    blocklist.path.unlink()
    assert analyzer.analyze(repost) == before


def test_the_commands_add_list_report_and_remove(blocklist, cli, tmp_path):
    file = saved(meme(), tmp_path / "a.jpg")
    assert cli("blocklist", "add", file, "--note", "bad\x1b[2J")[:2] == (0, f"1\t{file}\n")
    assert cli("blocklist", "add", file)[1] == f"1\t{file}\n"
    _, row = cli("blocklist", "list")[1].splitlines()
    assert row.endswith("bad\\x1b[2J\tCATS ARE ALWAYS WELCOME IN THIS HOUSE")
    repost = saved(ImageOps.expand(meme(), 40, "black"), tmp_path / "b.jpg")
    result = json.loads(cli("analyze", repost, "--only", "text", "--format", "jsonl")[1])
    assert result["blocklist"] == [{"id": 1, "note": "bad\x1b[2J"}]
    assert cli("blocklist", "remove", 1)[0] == 0
    assert "no entry 1" in cli("blocklist", "remove", 1)[2]
    assert b"WELCOME" not in blocklist.path.read_bytes()
    assert cli("blocklist", "add", file)[1].startswith("2\t")


def test_a_bad_file_is_named_and_the_rest_are_added(blocklist, cli, tmp_path):
    (folder := tmp_path / "memes").mkdir()
    assert "no pictures" in cli("blocklist", "add", folder)[2]
    (folder / "broken.jpg").write_bytes(b"no")
    saved(Image.new("RGB", (90, 90), "white"), folder / "blank.jpg")
    saved(meme(), folder / "good.jpg")
    status, _, messages = cli("blocklist", "add", folder)
    assert status == 1
    assert "broken.jpg: This is not a picture" in messages
    assert "blank.jpg: The picture is blank" in messages
    assert len(list(blocklist)) == 1


def test_a_text_cannot_be_blocked(blocklist, analyzer):
    with pytest.raises(InputError, match="no picture"):
        blocklist.add(analyzer.analyze(text="hello"))


@pytest.mark.parametrize("name", ["list.csv", "list.jsonl"])
def test_an_export_carries_all_to_another_list(blocklist, pipeline, listed, cli, tmp_path, name):
    blocklist.add(pipeline.fingerprint(meme()), '=1+1, "é"\nmore')
    blocklist.extend([Entry(None, bytes.fromhex(REFERENCE["coffee"][0]))])
    entries = list(blocklist)
    cli("blocklist", "export", tmp_path / name)
    assert "0 entries" in cli("blocklist", "import", tmp_path / name)[1]
    blocklist.path.unlink()
    assert "2 entries" in cli("blocklist", "import", tmp_path / name)[1]
    assert list(blocklist) == entries
    assert listed(meme()) == ['=1+1, "é"\nmore']
    assert listed(meme("cats are not always")) == []


def test_exported_hashes_are_pdq_and_weaken_no_entry(blocklist, pipeline, cli, tmp_path):
    blocklist.add(pipeline.fingerprint(kitten()))
    cli("blocklist", "export", tmp_path / "hashes.txt")
    assert (int((tmp_path / "hashes.txt").read_text(), 16) ^ int(KITTEN, 16)).bit_count() <= 2
    assert "0 entries" in cli("blocklist", "import", tmp_path / "hashes.txt")[1]


@pytest.mark.parametrize(
    "text",
    [
        f"{KITTEN},cat",
        f"\ufeffhash,note\r\n{KITTEN.upper()},cat\r\n\r\n",
        f"# shared\npdq {KITTEN} cat\n",
    ],
)
def test_another_tools_hashes_match(listed, cli, tmp_path, text):
    (tmp_path / "theirs.txt").write_bytes(text.encode())
    assert cli("blocklist", "import", tmp_path / "theirs.txt")[1] == "Added 1 entry.\n"
    for copy in (kitten().reduce(2), ImageOps.mirror(kitten()), ImageOps.expand(kitten(), 50)):
        assert listed(copy) == ["cat"]
    assert listed(EXAMPLES / "rocket.jpg") == []


@pytest.mark.parametrize("line", [KITTEN[1:], '{"pdq": 5}', '{"fingerprint": "AAAA"}', "{"])
def test_a_bad_line_is_named_and_nothing_is_imported(blocklist, cli, tmp_path, line):
    (tmp_path / "theirs.txt").write_text(f"{KITTEN}\n{line}\n")
    status, _, message = cli("blocklist", "import", tmp_path / "theirs.txt")
    assert status == 1
    assert "line 2" in message
    assert not blocklist


def test_writers_at_once_lose_nothing(blocklist):
    def add(number):
        return Blocklist().extend([Entry(None, number.to_bytes(32))])

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(add, range(12))) == len(list(blocklist)) == 12


def test_a_list_of_format_1_still_matches(blocklist, listed, cli):
    for restore in (
        lambda: shutil.copy(FIXTURES / FILE, blocklist.path),
        lambda: cli("blocklist", "import", FIXTURES / "export.csv"),
        lambda: cli("blocklist", "import", FIXTURES / "export.jsonl"),
    ):
        restore()
        assert listed(Image.open(EXAMPLES / "rocket.jpg").reduce(2)) == ["with words"]
        assert listed(kitten().crop((20, 10, 440, 290))) == ["without words"]
        assert [entry.note for entry in blocklist][-1] == "hash"
        blocklist.path.unlink()


def test_a_newer_or_damaged_list_is_refused_and_left_alone(blocklist, cli):
    with closing(sqlite3.connect(blocklist.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "Upgrade memeapp" in cli("blocklist", "remove", 1)[2]
    blocklist.path.write_bytes(b"not a database" * 99)
    status, _, message = cli("analyze", EXAMPLES / "cat.jpg", "--only", "text")
    assert status == 1
    assert "blocklist" in message
    assert blocklist.path.read_bytes() == b"not a database" * 99


@pytest.mark.parametrize(
    "style",
    [{"sep": ";", "encoding": "cp1252"}, {"sep": "\t", "encoding": "utf-16"}, {"quoting": 1}],
)
def test_an_export_that_was_saved_again_keeps_its_fingerprints(blocklist, cli, tmp_path, style):
    cli("blocklist", "import", FIXTURES / "export.csv")
    entries = [replace(entry, note="it’s a café") for entry in blocklist]
    blocklist.path.unlink()
    table = pd.read_csv(FIXTURES / "export.csv").assign(note="it’s a café", checked="yes")
    table.to_csv(tmp_path / "again.csv", **style)
    assert cli("blocklist", "import", tmp_path / "again.csv")[0] == 0
    assert list(blocklist) == entries


@pytest.mark.parametrize("name", ["list.xlsx", "list.tsv", "list.db"])
def test_an_export_is_what_its_ending_says(blocklist, cli, tmp_path, name):
    assert (cli("blocklist", "export", tmp_path / name)[0], (tmp_path / name).exists()) == (
        2,
        False,
    )


def test_add_expands_a_wildcard_and_names_what_it_skips(blocklist, cli, tmp_path):
    (folder := tmp_path / "spam").mkdir()
    kitten().save(folder / "cat.png"), (folder / "notes.txt").write_text("words")
    status, out, err = cli("blocklist", "add", folder / "*.png", folder)
    assert (status, out, "notes.txt" in err) == (0, f"1\t{folder / 'cat.png'}\n", True)


def test_tables_say_which_entry_matched(blocklist, cli, tmp_path):
    cli("blocklist", "import", FIXTURES / "export.csv")
    command = ("analyze", EXAMPLES / "rocket.jpg", "--only", "text")
    assert "blocklist entry 1: with words" in cli(*command)[1]
    cli(*command, "-o", tmp_path / "out.csv")
    with Collection.open(tmp_path / "out.csv") as collection:
        assert collection.memes[1].result.blocklist == (BlocklistMatch(1, "with words"),)


def test_a_cluster_s_driver_checks_every_scene_of_a_clip(blocklist, analyzer):
    clip = encoded(kitten(), "GIF", append_images=[man().resize(kitten().size)], duration=[20, 900])
    sent = cluster._sent(result := analyzer.analyze(clip, text="a day out"))
    for frame in result.frames:
        number = blocklist.add(
            Fingerprint.unpack(result.features.scenes[frame].features.fingerprint)
        )
        assert cluster._received(sent, blocklist).blocklist == (BlocklistMatch(number),)
        blocklist.remove(number)
    assert len(result.frames) == 2
