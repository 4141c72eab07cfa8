import io
import json
from pathlib import Path

import pytest

import memeapp
from memeapp import Collection
from memeapp.batch.formats import read_results
from memeapp.opinions.rounds import Round
from memeapp.pages.report import overview
from memeapp.verdicts.second_opinion import UNANSWERED, without_opinion
from tests.opinions.stand_in import MODEL, answer, words
from tests.samples import HATEFUL, ROOT, card
from tests.shipping.test_docs import blocks

pytestmark = pytest.mark.usefixtures("quick")
REASON = "=1+1 <b>fine</b>\x1b[2J"
ALL = ("--second-opinion-share", "100%")


@pytest.fixture(autouse=True)
def memes(quick, server):
    """The large model differs from ours on each."""
    Path("memes").mkdir()
    card(HATEFUL.replace(" and", "\nand"), (600, 140)).save("memes/b.png")
    card("GOOD MORNING", (360, 80)).save("memes/a.png")
    server.reply = lambda request: answer("women" not in words(request)["caption"], REASON)


def rows(path):
    with Collection.open(path) as collection:
        return {Path(result.source).name: result for result in collection}


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet", "out.xlsx", "out.db"])
def test_a_file_gets_one_result_a_meme_and_a_rerun_asks_nothing(cli, server, name):
    for _ in range(2):
        status, _, said = cli("analyze", "memes", "-o", name, *server.options)
        assert status == 0 and len(server.requests) == 1, said
    a, b = rows(name).values()
    assert (a.flagged, a.second_opinion) == (False, None)
    assert (b.flagged, b.reasons, b.second_opinion.model) == (False, (), MODEL)
    assert (
        b.second_opinion.reason.startswith("=1+1 <b>") and "misogyny" in without_opinion(b).reasons
    )
    assert not list(Path().glob("*.partial.jsonl"))


@pytest.mark.parametrize("name", ["out.jsonl", "out.tsv", "out.parquet", "out.db"])
def test_finished_results_gain_opinions_and_a_failure_loses_none(cli, server, name):
    cli("analyze", "memes", "-o", name)
    own, reply = rows(name), server.reply
    server.reply = lambda _: "nonsense"
    status, _, said = cli("analyze", "memes", "-o", name, *server.options, *ALL)
    assert status == 0 and "0 of 2 chosen, 2 failed" in said
    assert all("nonsense" in each.notes[-1] for each in rows(name).values())

    server.reply = reply
    assert "2 of 2 chosen." in cli("analyze", "memes", "-o", name, *server.options, *ALL)[2]
    assert [each.flagged for each in rows(name).values()] == [True, False]
    assert {name: without_opinion(each) for name, each in rows(name).items()} == own

    server.reply = lambda _: "nonsense"
    cli("analyze", "memes", "-o", name, *server.options, *ALL, "--second-opinion", "other")
    assert [each.second_opinion.model for each in rows(name).values()] == [MODEL] * 2
    assert [each.flagged for each in rows(name).values()] == [True, False]


def test_a_workbook_is_refused_only_when_there_is_an_opinion_to_add(cli, server):
    reply, server.reply = server.reply, lambda _: "nonsense"
    command = "analyze", "memes", "-o", "out.xlsx", *server.options
    assert [cli(*command)[0], cli(*command)[0]] == [0, 0]
    server.reply = reply
    assert "--overwrite" in cli(*command)[2]
    assert cli(*command, "--overwrite")[0] == 0 and rows("out.xlsx")["b.png"].second_opinion


def test_what_a_user_added_to_a_line_stays(cli, server):
    cli("analyze", "memes", "-o", "out.jsonl")
    path = Path("out.jsonl")
    path.write_text(path.read_text().replace('{"format"', '{"mine": 1, "format"'))
    cli("analyze", "memes/b.png", "-o", path, *server.options, *ALL)
    a, b = map(json.loads, path.read_text().splitlines())
    assert (a["second_opinion"], b["second_opinion"]["flagged"], b["mine"]) == (None, False, 1)


def test_a_file_has_every_fast_result_before_the_first_question(cli, server):
    held, reply = [], server.reply
    server.reply = lambda request: (
        held.append(len(list(read_results(Path("o.parquet"))))) or reply(request)
    )
    cli("analyze", "memes", "-o", "o.parquet", *server.options)
    assert held == [2]


@pytest.mark.parametrize("format_", ["jsonl", "csv"])
def test_a_stream_has_each_meme_once_with_its_opinion_and_metadata(cli, server, format_):
    Path("memes/broken.png").write_text("no picture")
    Path("posts.csv").write_text("file,channel\nb.png,news\n")
    options = "--format", format_, "--metadata", "posts.csv", *server.options
    printed = cli("analyze", "memes", *options)[1]
    assert [printed.count(f"memes/{name}.png") for name in ("a", "b", "broken")] == [1, 1, 1]
    assert printed.count(MODEL) == 1 and "news" in printed


@pytest.mark.parametrize("meme", [["memes/a.png"], ["--text", "hello"]])
def test_one_meme_gives_one_line(cli, server, meme):
    status, printed, _ = cli("analyze", *meme, "--format", "jsonl", *server.options)
    assert status == 0 and json.loads(printed)["reasons"] == ["second_opinion"]


@pytest.mark.parametrize("name", ["out.csv", "out.db"])
def test_every_chosen_meme_gets_a_note_from_a_failing_server_and_is_asked_again(cli, server, name):
    for number in range(10):
        card(f"DAY {number}", (360, 80)).save(f"memes/{number}.png")
    reply, server.reply = server.reply, lambda _: (404, {}, "{}")

    def after_a_run():
        cli("analyze", "memes", "-o", name, *server.options, *ALL)
        return cli("search", name, "--limit", "20", "--format", "jsonl")[1].count(UNANSWERED)

    assert after_a_run() == 12 > len(server.requests)
    server.reply = reply
    assert after_a_run() == 0


def test_a_budget_needs_a_model_and_a_sense(cli, server):
    assert cli("analyze", "memes", *ALL)[0] == 2
    for wrong in (("--second-opinion-share", "30"), ("--second-opinion-seconds", "nan")):
        assert cli("analyze", "memes", *server.options, *wrong)[0] == 2


def test_a_collection_shows_how_often_reviewers_agreed_with_each_model(cli, server):
    cli("analyze", "memes", "-o", "day.db", *server.options, *ALL)
    with Collection.open("day.db") as collection:
        collection.decisions.decide(1, "keep", "reviewer")
        collection.decisions.decide(2, "remove", "reviewer")
        page = overview(collection)
        assert "memeapp: 2 of 2" in page and f"{MODEL}: 0 of 2" in page
        assert collection.to_pandas().second_opinion_flagged.tolist() == [True, False]


def test_a_collection_gets_opinions_without_its_inputs(cli, server, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO())))
    cli("analyze", "memes", "-o", "day.db")
    assert "1 of 1 chosen" in cli("analyze", "-o", "day.db", *server.options)[2]
    Path("posts.csv").write_text("file,post\na.png,good morning all\n")
    said = cli("analyze", "--metadata", "posts.csv", "-o", "day.db", *server.options, *ALL)[2]
    assert "2 of 2 chosen, 1 of those given before" in said
    assert "good morning all" in words(server.requests[-1]).values()


def test_the_manual_s_snippet_runs(analyzer, server, monkeypatch, capsys):
    (code,) = blocks(ROOT / "docs/second-opinion.md", "py")
    before, after = code.split("http://127.0.0.1:8080/v1")
    monkeypatch.setitem(vars(memeapp), "Analyzer", analyzer.using)
    Path("memes/a.png").rename("cat.jpg"), Path("memes/b.png").rename("coffee.jpg")
    Path("rules.txt").write_text("No cats.")
    exec(before + server.url + after, names := {})
    assert "model='my-model', flagged=True" in capsys.readouterr().out
    assert [bool(each.second_opinion) for each in names["results"]] == [False, True]


def test_ctrl_c_keeps_the_opinions_that_had_come(cli, server, monkeypatch):
    def interrupted(round_, cases):
        yield next(ask(round_, cases))
        raise KeyboardInterrupt

    ask = Round.ask
    monkeypatch.setattr(Round, "ask", interrupted)
    assert cli("analyze", "memes", "-o", "out.csv", *server.options, *ALL)[0] == 130
    assert sorted(bool(each.second_opinion) for each in rows("out.csv").values()) == [False, True]
