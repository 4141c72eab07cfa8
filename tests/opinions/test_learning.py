import csv
from pathlib import Path

import pytest

from memeapp import Collection
from memeapp.analyzer import large_model_of
from memeapp.opinions.choosing import Budget
from memeapp.schema.errors import MemeappError
from memeapp.store.store import Store
from tests.collection.made_up import result as made_up
from tests.opinions.stand_in import MODEL, answer, words
from tests.samples import card
from trainers import __main__ as trainers
from trainers.datasets.examples import Example
from trainers.evaluation.cascade import cascade_table


def test_the_fast_model_learns_a_policy_from_labels_that_are_marked(cli, quick, server, own_home):
    Path("memes").mkdir()
    for n in range(11):
        card(f"BUY NOW {n}" if n % 2 else f"HELLO {n}", (260, 64)).save(f"memes/{n:02}.png")
    Path("rules.txt").write_text("No adverts.")
    server.reply = lambda request: answer("BUY" in words(request)["caption"])
    options = *server.options, "--policy", "rules.txt", "--second-opinion-share", 1
    assert cli("analyze", "memes", "-o", "day.db", *options)[0] == 0
    with Collection.open("day.db") as collection:
        collection.corrections.save(1, {"sarcasm": "3"}, "reviewer")

    assert cli("export", "day.db", "--model-labels", "-o", "labels.csv")[0] == 0
    with open("labels.csv", encoding="utf-8-sig") as file:
        rows = [
            (r["model_labelled"], r["breaks_policy"], r["sarcasm"]) for r in csv.DictReader(file)
        ]
    assert rows == [("", "", "3")] + [(MODEL, "1", "0"), (MODEL, "0", "0")] * 5
    status, printed, said = cli("adapt", "labels.csv", "--results", "day.db", "--name", "house")
    assert status == 0 and "breaks_policy" in printed and "model_labelled" not in said
    assert cli("adapt", "--refit", "house", "--results", "day.db", "--name", "again")[0] == 0
    for name in ("house", "again"):
        manifest = Store().get(name).manifest
        assert "10 of them model-labelled" in manifest.summary
        assert f"Labels by the model {MODEL}" in manifest.training_data


def test_new_scores_keep_the_opinion_on_the_same_words(asking, pipeline, server):
    server.reply = lambda _: answer(True)
    result = asking.analyze(text="good morning")
    assert pipeline.rejudge(result) == result
    assert not pipeline.beside("hello").rejudge(result).flagged


def test_the_cascade_is_scored_at_each_share(asking, server):
    """The large model is always right, and ours on half."""
    harmful = [0, 1] * 5
    results = [made_up(None, f"{n} {harm}", 0.95 - n / 10) for n, harm in enumerate(harmful)]
    examples = [Example("made up", "test", "", {"misogyny": harm}) for harm in harmful]
    server.reply = lambda _: "nonsense"
    with pytest.raises(MemeappError, match="nonsense"):
        cascade_table(large_model_of(asking), Budget(0.1), examples, results)
    server.reply = lambda request: answer(words(request)["caption"].endswith("1"))
    lines = cascade_table(large_model_of(asking), Budget(), examples, results).splitlines()[4:]
    rows = {
        row[0]: [cell.split()[0] for cell in row[1:]] for row in (s[2:].split(" | ") for s in lines)
    }
    assert rows["0%"] == ["0", "0", "0.400", "0.400", "0.400", "0.000"]
    assert rows["30%"] == ["3", "3", "0.667", "0.400", "0.500", "0.100"]
    assert rows["100%"] == ["10", "10", "1.000", "1.000", "1.000", "0.600"]
    assert len(server.requests) == 11


def test_the_trainers_score_it_on_a_user_s_own_table(server, tmp_path, capsys):
    for name in "ab":
        card(name, (64, 64)).save(tmp_path / f"{name}.png")
    (tmp_path / "labels.csv").write_text(
        "file,caption,hate,split\na.png,a coded slur,1,test\nb.png,hello,0,test\n"
    )
    server.reply = lambda request: answer("slur" in words(request)["caption"])
    data = "--data", str(tmp_path), "--layout", "csv", "--cache", str(tmp_path / "cache")
    assert trainers.main(["evaluate", *data, *server.options]) == 0
    assert "| 100% | 2 | 2 | 1.000" in capsys.readouterr().out
