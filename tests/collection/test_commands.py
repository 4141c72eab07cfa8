import csv
import json
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from PIL import Image

from memeapp import Analysis, Collection, MemeappError
from memeapp.cli import main
from memeapp.collection.queries import Query
from tests.samples import EXAMPLES, HATEFUL, ROOT, card, kitten, write

EARLIER = ROOT / "tests/fixtures/format-1"


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("day") / "memes")
    Image.open(folder / "coffee.jpg").resize((480, 360)).save(folder / "coffee-small.png")
    for name, text in (("kitten-a", "FEED ME NOW"), ("kitten-b", "I SEE A BIRD")):
        write(kitten(), text, (225, 275), 30, "white").save(folder / f"{name}.png")
    card(HATEFUL.replace(" and", "\nand")).save(folder / "<script>.png")
    (folder / "broken.jpg").write_bytes(b"no")
    assert main(["analyze", str(folder), "-o", str(folder.parent / "day.db")]) == 1
    assert {path.name for path in folder.parent.iterdir()} == {"memes", "day.db"}
    return folder.parent / "day.db"


def names(printed):
    return [json.loads(line)["source"].split("/")[-1] for line in printed.splitlines()]


def test_a_run_groups_reposts_and_templates(day):
    with Collection.open(day) as collection:
        table = collection.to_pandas().set_index("file")
        (kittens,) = [
            t for t in collection.summary.templates(9) if t.example == table.id["kitten-a.png"]
        ]
        assert table.id["kitten-b.png"] in collection.find(Query(template=kittens.key)).ids
        assert (kittens.size, kittens.name) == (2, "unknown")
        folded = collection.find(Query(fold=True))
        assert (len(folded.ids), folded.matching, collection.summary.counts()["reposts"]) == (
            8,
            9,
            1,
        )
    assert set(table.index[table.original.duplicated(False)]) == {"coffee.jpg", "coffee-small.png"}
    assert table.risk.idxmax() == "<script>.png"


def test_search_prints_whole_results_best_first(day, cli):
    assert names(cli("search", day, "bird", "SEE", "--format", "jsonl")[1]) == ["kitten-b.png"]
    assert names(cli("search", day, "--limit", "1", "--format", "jsonl")[1]) == ["<script>.png"]
    like = cli(
        "search", day, "--like", EXAMPLES / "coffee.jpg", "--limit", "2", "--format", "jsonl"
    )
    assert set(names(like[1])) == {"coffee.jpg", "coffee-small.png"}
    assert Analysis.from_dict(json.loads(like[1].splitlines()[0])).features.picture is not None
    assert cli("search", day, "memes")[2] == "No meme matches.\n"


def test_the_report_is_one_safe_page(cli, day, tmp_path, page):
    assert cli("report", day, "-o", tmp_path / "report.html")[0] == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("body")
    assert all(part in text for part in ("9 memes", "<script>.png", "broken.jpg", '"heads": "'))
    assert page.locator("img.m-blurred").count() > 0
    assert len(requests) == 1


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl", "parquet", "db"])
def test_every_export_opens_as_the_same_table(day, cli, tmp_path, ending):
    assert cli("export", day, "-o", tmp_path / f"out.{ending}")[0] == 0
    columns = ["file", "source", "text", "risk", "flagged", "sentiment", "humour_level", "faces"]
    with Collection.open(day) as ours, Collection.open(tmp_path / f"out.{ending}") as theirs:
        pd.testing.assert_frame_equal(ours.to_pandas()[columns], theirs.to_pandas()[columns])


def test_no_command_overwrites_a_collection(day, cli, tmp_path):
    other = shutil.copy(day, tmp_path / "renamed.csv")
    for command in (("export", day, "-o", day), ("report", day, "-o", other)):
        assert cli(*command)[0] == 2
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.execute("CREATE TABLE orders (id)")
    assert (
        "not a memeapp collection" in cli("analyze", "--text", "hi", "-o", tmp_path / "shop.db")[2]
    )


def test_decisions_follow_a_picture_and_not_its_name(cli, tmp_path):
    (folder := tmp_path / "memes").mkdir()
    for name in "abc":
        card(f"THIS IS {name * 5}").save(folder / f"{name}.png")
    command = "analyze", folder, "-o", tmp_path / "day.db", "--only", "text"
    cli(*command)
    with Collection.open(tmp_path / "day.db") as collection:
        for meme in (1, 2, 3):
            collection.decisions.decide(meme, "remove", "me")
        card("SOMETHING ELSE").save(folder / "a.png")
        (folder / "b.png").rename(folder / "moved.png")
        assert "1 analysed, 1 changed since the last run, 2 already done" in cli(*command)[2]
        assert "other options" in cli(*command[:-1], "text,sentiment")[2]
        assert "3 analysed" in cli(*command[:-1], "text,sentiment", "--overwrite")[2]
        table = collection.to_pandas().set_index("file")
        assert table.decision.fillna("").to_dict() == {
            "moved.png": "remove",
            "c.png": "remove",
            "a.png": "",
        }
        assert table.sentiment.notna().all()
        assert len(list(collection.decisions)) == 3


@pytest.mark.parametrize("name", ["results.jsonl", "results.parquet", "results.csv"])
def test_the_results_of_1_0_0_are_imported_whole_and_once(name, collection, tmp_path):
    for _ in range(2):
        collection.add(EARLIER / name)
    collection.export(tmp_path / "again.csv")
    before, after = (
        list(csv.DictReader(path.open(encoding="utf-8-sig")))
        for path in (EARLIER / "results.csv", tmp_path / "again.csv")
    )
    for old, new in zip(before, after, strict=True):
        assert old | {"format": "2"} == {column: new[column] for column in old}
    if name != "results.csv":
        lines = (EARLIER / "results.jsonl").read_text("utf-8").splitlines()
        expected = [Analysis.from_dict(json.loads(line)).to_dict() for line in lines]
        assert [result.to_dict() for result in collection] == expected


def test_a_picture_of_1_0_0_that_is_analysed_again_keeps_its_decision(cli, tmp_path, collection):
    stored = json.loads((EARLIER / "results.jsonl").read_text("utf-8").splitlines()[6])
    picture = shutil.copy(EXAMPLES / stored["source"].split("/")[-1], tmp_path)
    (tmp_path / "old.jsonl").write_text(json.dumps(stored | {"source": picture, "options": {}}))
    collection.add(tmp_path / "old.jsonl")
    collection.decisions.decide(1, "keep", "me")
    assert cli("analyze", picture, "-o", collection.database.path)[0] == 0
    (row,) = collection.to_pandas().itertuples()
    assert (row.decision, row.risk >= 0) == ("keep", True)


def test_a_collection_of_format_1_opens_whole(tmp_path):
    path = shutil.copy(ROOT / "tests/fixtures/collection-1/day.db", tmp_path)
    with Collection.open(path) as collection:
        assert [r.source.split("/")[-1] for r in collection.search("woke")][:1] == ["cat.jpg"]
        first = next(iter(collection))
        assert collection.search(like=first, limit=1) == [first]
        assert collection.to_pandas().decision.value_counts().to_dict() == {"keep": 1, "remove": 1}
        assert [record.undoes for record in collection.decisions] == [None, None, 2, None]
        assert collection.corrections.of(1).labels["space"] == "1"
        assert collection.summary.counts()["memes"] == 13


def test_a_newer_format_is_refused(day, cli, tmp_path):
    newer = shutil.copy(day, tmp_path)
    with closing(sqlite3.connect(newer)) as sql:
        sql.execute("PRAGMA user_version = 99")
    with pytest.raises(MemeappError, match="Upgrade memeapp"):
        Collection.open(newer)
    (newer := tmp_path / "newer.jsonl").write_text('{"format": 99}\n')
    assert "Upgrade memeapp" in cli("report", newer, "-o", tmp_path / "report.html")[2]
