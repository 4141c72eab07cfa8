import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from memeapp import Collection, MemeappError
from memeapp.schema.results import Flag, SecondOpinion
from memeapp.verdicts.second_opinion import with_opinion
from tests.collection.made_up import result
from tests.samples import EXAMPLES, HATEFUL

ONLY = ("--only", "text,misogyny")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "memes").mkdir()
    shutil.copy(EXAMPLES / "coffee.jpg", "memes")
    rows = f"coffee.jpg,{HATEFUL},25/03/2024,7,high\ngone.jpg,,01/02/2024,,\n"
    (tmp_path / "posts.csv").write_text("file,post,Date,likes,risk\n" + rows)
    return tmp_path


def only_result(path):
    with Collection.open(path) as collection:
        (found,) = collection
    return found


def test_a_post_is_judged_alike_with_the_run_or_later_and_outlives_another_run(cli, here):
    status, printed, told = cli(
        "analyze", "memes", *ONLY, "--metadata", "posts.csv", "--format", "jsonl"
    )
    direct = json.loads(printed)
    assert status == 0 and 'line 3: no picture matches "gone.jpg"' in told
    assert direct["metadata"] == {"Date": "2024-03-25", "likes": 7, "risk": "high"}
    assert direct["misogyny"]["present"] and "women" not in direct["text"]["value"].lower()
    cli("analyze", "memes", *ONLY, "-o", "day.db")
    assert not only_result("day.db").misogyny.present
    assert "with their posts: 1" in cli("analyze", "--metadata", "posts.csv", "-o", "day.db")[2]
    (here / "more.csv").write_text("file,LIKES,channel\ncoffee,8,news\n")
    assert (
        "1 already done"
        in cli("analyze", "memes", *ONLY, "--metadata", "more.csv", "-o", "day.db")[2]
    )
    for _ in range(2):
        later = only_result("day.db")
        assert later.misogyny.score == pytest.approx(direct["misogyny"]["score"], abs=0.005)
        assert later.metadata == direct["metadata"] | {"likes": 8, "channel": "news"}
        cli("analyze", "memes", *ONLY, "-o", "day.db", "--overwrite")


def test_a_later_post_keeps_own_labels_and_no_opinion_that_lacked_it(collection, analyzer, here):
    first = analyzer.using(only="text,misogyny").analyze(here / "memes/coffee.jpg")
    own = {"spam": Flag(True, 0.9, False)}
    collection.add([with_opinion(replace(first, custom=own), SecondOpinion("large", False))])
    assert "second opinion by large" in collection.methods()
    collection.add_metadata("posts.csv")
    (later,) = collection
    assert later.misogyny.present and later.custom == own
    assert later.flagged and later.second_opinion is None


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_every_result_file_keeps_the_metadata(cli, here, ending):
    cli("analyze", "memes", "--only", "faces", "--metadata", "posts.csv", "-o", f"out.{ending}")
    cli("export", f"out.{ending}", "-o", f"again.{ending}")
    with Collection.open(f"again.{ending}") as collection:
        (row,) = collection.to_pandas().itertuples()
    assert (row.Date, row.likes, row.metadata_risk) == (pd.Timestamp("2024-03-25"), 7, "high")


def test_an_ambiguous_date_stops_before_any_work(cli, here):
    (here / "posts.csv").write_text("file,date\ncoffee.jpg,01/02/2024\n")
    command = ("analyze", "memes", "--only", "faces", "--metadata", "posts.csv", "-o", "day.db")
    status, _, told = cli(*command)
    assert status == 1 and 'posts.csv, line 2: the date "01/02/2024"' in told
    assert not (here / "day.db").exists()
    shutil.move("posts.csv", "memes")
    _, _, told = cli(*command, "--metadata", "memes/posts.csv", "--dates", "month-first")
    assert "joined to 1 of 1" in told and "Skipped" not in told
    assert only_result("day.db").metadata == {"date": "2024-01-02"}


@pytest.mark.parametrize(
    ("where", "found"),
    [
        ("channel=ÉTÉ", "ab"),
        ("Channel != été", "cd"),
        ("channel~ew", "c"),
        ("channel=", "d"),
        ("likes>9", "bc"),
        ("date<=2024-03", "ab"),
        ("date>31 March 2024", "c"),
        (["date=2024", "misogyny=yes"], "a"),
        ("sentiment=positive", "bcd"),
        ("risk>=0.9", "a"),
    ],
)
def test_any_column_filters(collection, tmp_path, where, found):
    collection.add(result(f"{name}.png", risk=0.9 if name == "a" else 0.1) for name in "abcd")
    (table := tmp_path / "posts.csv").write_text(
        "file,channel,likes,date\na,été,9,2024-02-01\n"
        "b,été,10,2024-03-31 23:00\nc,news,200,2024-04-01\n",
        encoding="utf-8",
    )
    collection.add_metadata(table)
    assert "".join(sorted(r.source[0] for r in collection.search(where=where))) == found
    for wrong, told in (
        ("chanel=a", "has: channel"),
        ("likes>few", "numbers"),
        ("date>1/2/24", "date"),
    ):
        with pytest.raises(MemeappError, match=told):
            collection.search(where=wrong)
