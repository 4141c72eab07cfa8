import csv
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import Collection, MemeappError
from memeapp.collection import decisions
from memeapp.collection.database import Database
from memeapp.collection.memes import Entry
from memeapp.collection.queries import DECISIONS, Query
from tests.collection.made_up import repost, result


@pytest.fixture
def five(collection):
    """In order of risk. The second and third are reposts of the first."""
    collection.add(result(f"{n}.png", risk=1 - n / 7) for n in range(1, 6))
    repost(collection, 2, 1)
    repost(collection, 3, 1)
    return collection


def standing(collection):
    return {
        m: r.decision
        for m, r in collection.decisions.standing(collection.memes.ids().tolist()).items()
    }


def test_one_decision_covers_reposts_but_not_one_that_has_its_own(five):
    five.decisions.decide(3, "keep", "b")
    five.decisions.decide(1, "escalate", "a", reposts=True)
    step = five.decisions.decide(1, "remove", "a", reposts=True)[0].step
    assert standing(five) == {1: "remove", 2: "remove", 3: "keep"}
    five.decisions.undo(step, "a")
    assert standing(five) == {1: "escalate", 2: "escalate", 3: "keep"}
    assert [(a.kind, a.agreed, a.reviewed) for a in five.summary.agreement()] == [
        ("misogyny", 1, 2)
    ]


def test_an_undo_leaves_a_later_decision_of_another_reviewer(five):
    step = five.decisions.decide(4, "keep", "a")[0].step
    five.decisions.decide(4, "remove", "b")
    with pytest.raises(MemeappError, match="changed since"):
        five.decisions.undo(step, "a")
    assert standing(five) == {4: "remove"}


@given(st.lists(st.none() | st.tuples(st.integers(1, 3), st.sampled_from(DECISIONS)), max_size=10))
def test_undoing_walks_back_through_every_state(moves):
    with Collection(Database(None)) as collection:
        collection.memes.add(Entry(result(str(n))) for n in range(3))
        repost(collection, 2, 1)
        past = []
        for move in moves:
            if move:
                before = standing(collection)
                past.append((collection.decisions.decide(*move, "a", reposts=True)[0].step, before))
            elif past:
                step, before = past.pop()
                collection.decisions.undo(step, "a")
                assert standing(collection) == before
            counts, now = collection.summary.counts(), list(standing(collection).values())
            assert [counts[each] for each in DECISIONS] == [now.count(each) for each in DECISIONS]


def test_two_seats_are_not_handed_one_meme_nor_its_reposts(five, monkeypatch):
    with Collection.open(five.database.path) as other:
        assert five.decisions.hand_out(Query(), "left", 1) == [1]
        assert other.decisions.hand_out(Query(), "right", 9) == [4, 5]
        assert other.decisions.hold("right", [2, 4]) == [2]
        monkeypatch.setattr(decisions, "CLAIM_SECONDS", -1)
        five.decisions.hold("left", [1])
        assert other.decisions.hand_out(Query(fold=True), "right", 2) == [1, 4]


def test_a_review_goes_on_after_the_opened_meme_and_then_from_the_top(five):
    five.decisions.decide(5, "keep", "a")
    assert five.decisions.hand_out(Query(), "seat", 9, held=[3], passed=[2], after=3) == [4, 1]
    assert five.decisions.hand_out(Query(decision="keep"), "seat", 9) == [5]


def test_the_history_is_exported_as_text_and_survives_a_merge(five, cli, tmp_path):
    five.decisions.undo(five.decisions.decide(5, "keep", "a")[0].step, "a")
    five.decisions.decide(1, "remove", "b", "=SUM(A1)", reposts=True)
    assert cli("export", five.database.path, "--decisions", "-o", tmp_path / "log.csv")[0] == 0
    rows = list(csv.DictReader((tmp_path / "log.csv").open(encoding="utf-8-sig")))
    assert [(row["file"], row["decision"], row["reviewer"]) for row in rows[:3]] == [
        ("5.png", "keep", "a"),
        ("5.png", "", "a"),
        ("1.png", "remove", "b"),
    ]
    assert not rows[2]["note"].startswith("=")
    with Collection.open(tmp_path / "all.db", create=True) as merged:
        merged.add([result("0.png")])
        for _ in range(2):
            merged.add(five.database.path)
        assert standing(merged) == {2: "remove", 3: "remove", 4: "remove"}
        assert len(list(merged.decisions)) == len(rows) == 5


def test_a_kill_loses_no_saved_decision(collection):
    collection.add(result(f"{n}.png") for n in range(300))
    reviewer = (
        "import sys, memeapp; c = memeapp.Collection.open(sys.argv[1])\n"
        "for n in range(10**6): print(c.decisions.decide(n % 300 + 1, 'keep', 'a')[0].step, flush=True)"
    )
    command = [sys.executable, "-c", reviewer, collection.database.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        told = [process.stdout.readline() for _ in range(40)]
        process.kill()
        told += process.stdout.readlines()
    history = list(collection.decisions)
    assert len(history) >= len(told)
    assert collection.summary.counts()["keep"] == min(len(history), 300)
    assert collection.database.sql.execute("PRAGMA integrity_check").fetchone() == ("ok",)
