"""One declaration is all that a new verdict needs, besides its heads."""

import json
import re

import pytest

from memeapp import Analysis, Collection, pages
from memeapp.adaptation.labels import labels_of, write_labels
from memeapp.analyzer import pipeline_of
from memeapp.batch.columns import flat
from memeapp.batch.formats import Lines, read_results
from memeapp.batch.tables import read_table
from memeapp.collection.corrections import suggested
from memeapp.collection.queries import Query
from memeapp.schema.tasks import TASKS, Task
from tests.store.releases import write_heads
from trainers.datasets.examples import Example
from trainers.evaluation.scores import LEAST_POSITIVES, Answers
from trainers.evaluation.verdicts import model_labelled
from trainers.workspace import Workspace

SCAM = Task("scam", "flag", "harm", "Scam", wording=("a scam",), risk_from=1)
TEXTS = ["Send me a gift card", "Good morning"]


@pytest.fixture
def declared(monkeypatch, tmp_path, analyzer, pipeline):
    """An analyzer whose heads for the new flag are random, and find it everywhere."""
    monkeypatch.setitem(TASKS, "scam", SCAM)
    default = pipeline.methods[0]
    requires = default.bundle.manifest.requires
    write_heads(tmp_path / "scams", "2.0.0", [SCAM], requires, default.widths, lift=1000)
    return analyzer.using(method=[tmp_path / "scams"], thresholds={"scam": 0, "risk": 0})


def test_a_new_flag_is_in_results_risk_and_columns(declared, analyzer, tmp_path):
    result = declared.analyze(text=TEXTS[1])
    assert result.harm.scam.present
    assert Analysis.from_dict(result.to_dict()) == result
    assert result.reasons == ("scam",)
    assert result.risk > analyzer.analyze(text=TEXTS[1]).risk
    lines = Lines("csv")
    (tmp_path / "out.csv").write_text(lines.header() + lines.line(result), "utf-8")
    (stored,) = read_results(tmp_path / "out.csv")
    assert (stored.row["scam"], stored.row["scam_score"]) == (True, result.harm.scam.score)


def test_it_is_in_label_tables(declared, tmp_path):
    write_labels(table := tmp_path / "labels.csv", [{"file": "a.png"}])
    assert "scam" in read_table(table)[0].cells
    write_labels(table, [{"file": "a.png", "scam": "yes"}])
    assert labels_of(read_table(table)[0], {}, table) == {"scam": 1}


def test_it_is_in_charts_filters_and_pages(declared, analyzer, tmp_path):
    results = [one.analyze(text=TEXTS[0]) for one in (analyzer, declared)]
    with Collection.open(tmp_path / "day.db", create=True) as collection:
        collection.add(results)
        assert next(c for c in collection.summary.charts() if c.title == "Harm").counts["Scam"] == 1
        assert collection.summary.filters()["scam"] == "Scam"
        assert collection.find(Query(only=("scam",))).ids.tolist() == [2]
    assert "Scam" in pages.render("meme", "harm", results[1], pipeline_of(declared).rules)


def test_it_is_in_the_form(declared):
    result = declared.analyze(text=TEXTS[0])
    form = pages.render("review", "labels", result, TASKS, suggested(result), None, "", 0)
    assert re.search(r'name="scam".*?value="1" selected', form.split("<span>Scam")[1], re.S)


def test_it_is_evaluated(declared, tmp_path):
    examples = [
        Example(source="test", split="test", text=text, labels={"scam": label})
        for text, label in zip(TEXTS, (1, 0), strict=True)
    ] * LEAST_POSITIVES
    answers = Answers(Workspace(tmp_path, tmp_path), declared, examples, transcripts=True)
    names = [score.name for score in answers.scores(model_labelled(answers), "test")]
    assert names == ["scam (10 positive), AUC", "scam, macro-F1"]


def test_a_flag_that_nothing_answers_is_unknown(declared, monkeypatch, analyzer):
    monkeypatch.setitem(TASKS, "spam", Task("spam", "flag", "harm", "Spam"))
    result = declared.analyze(text=TEXTS[0])
    assert result.harm.spam is None
    assert json.loads(Lines("jsonl").line(result))["harm"]["spam"] is None
    assert "spam" not in flat(result)
