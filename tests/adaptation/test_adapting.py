"""Fits on captions alone, which are quick to encode."""

import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import Analyzer, Collection, pages
from memeapp.adaptation.adapting import adapt
from memeapp.adaptation.examples import Example
from memeapp.adaptation.fitting import fit_logistic
from memeapp.batch.columns import column_types, custom_labels
from memeapp.collection.queries import Query
from memeapp.schema.tasks import TASKS, own_task
from memeapp.store.store import Store
from memeapp.verdicts.heads import Heads
from memeapp.verdicts.rules import decide, sigmoid
from tests.samples import card

SAID = {
    "cheer": "I love {}, what a wonderful day",
    "gloom": "I miss {} and cry myself to sleep",
    "rage": "shut up about {}, you stupid idiot",
}
THINGS = ("my dog", "the beach", "pizza", "football", "my sister", "the garden", "music")


def test_categories_are_learnt_and_are_in_results_and_every_table(
    own_home, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    card().save("card.png")
    rows = [f'card.png,"{SAID[tone].format(x)}",{tone}' for tone, x in product(SAID, THINGS[:6])]
    (tmp_path / "labels.csv").write_text("\n".join(["file,caption,tone", *rows]))
    cli("analyze", "card.png", "--only", "sentiment", "-o", "card.jsonl")
    status, out, err = cli("adapt", "labels.csv", "--results", "card.jsonl", "--name", "mine")
    assert (status, out.splitlines()[1].split()[:3]) == (0, ["tone", "18", "macro-F1"]), err
    assert cli("adapt", "--refit", "mine", "--results", "card.jsonl", "--name", "again")[0] == 0

    text = SAID["rage"].format("music")
    result = Analyzer(method="again", only="sentiment").analyze("card.png", text=text)
    assert (result.custom["tone"].label, list(result.custom["tone"].scores)) == ("rage", list(SAID))
    assert "Tone: rage" in pages.render("meme", "sentiment", result, {})
    assert "[tone: rage]" in cli("analyze", "--text", text, "--method", "mine")[1]
    with Collection.open("day.db", create=True) as collection:
        collection.add([result])
        assert collection.find(Query(only=("custom_tone=rage",))).ids.tolist() == [1]
        assert collection.corrections.save(1, {"tone": "gloom"}, "me").labels["tone"] == "gloom"
        for ending in ("csv", "xlsx", "parquet", "jsonl"):
            collection.export(f"out.{ending}")
            with Collection.open(f"out.{ending}") as read:
                assert next(iter(read)).custom == result.custom
                row = read.to_pandas().iloc[0]
            assert (row.custom_tone, row.custom_tone_rage > row.custom_tone_cheer) == ("rage", True)


def test_ten_arbitrary_labels_leave_the_verdicts_nearly_alone(own_home, pipeline):
    texts = [said.format(thing) for said, thing in product(SAID.values(), THINGS)]
    seen = [pipeline.analyze(None, text).features for text in texts]
    tasks, chance = ("misogyny", "hate", "violent", "motivation", "sentiment"), random.Random(0)
    answers = {task: chance.sample([0, 1] * 5, 10) for task in tasks}
    examples = [
        Example(f"{n}.png", "", {task: answers[task][n] for task in tasks}, features, TASKS)
        for n, features in enumerate(seen[::2][:10])
    ]
    base = pipeline.methods[0]
    adapted = Heads(adapt(Store(), base, "noise", examples)[0], base.stages)

    def said(heads):
        verdicts = [decide(heads.logits("", each), heads.rules, False) for each in seen]
        return [getattr(v[t], "label", None) or v[t].present for v in verdicts for t in tasks]

    assert np.mean(np.array(said(base)) != np.array(said(adapted))) < 0.05


@pytest.mark.parametrize("count", [5, 60])
def test_the_fit_is_the_optimum_with_few_rows_or_many(count):
    rows = np.random.default_rng(0).normal(size=(count, 40)).astype(np.float32) / 6
    labels = np.arange(count) % 2
    weights = fit_logistic("misogyny", rows, labels, 0.5, 0.3)
    slope = rows.T @ (sigmoid(rows @ weights + 0.5) - labels[:, None]) + 0.3 * weights
    assert abs(slope).max() < 1e-3


words = st.text("abc ", min_size=1, max_size=3)


@given(st.dictionaries(words, st.just([]) | st.lists(words, min_size=2, max_size=4, unique=True)))
def test_own_labels_are_read_back_from_their_columns(labels):
    tasks = [own_task(*each) for each in labels.items()]
    assert custom_labels(column_types(tasks)) == tasks
