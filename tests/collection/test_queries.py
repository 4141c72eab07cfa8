from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import Collection
from memeapp.collection.database import Database
from memeapp.collection.memes import Entry
from memeapp.collection.queries import Query
from memeapp.schema.features import BundleId
from tests.collection.made_up import ENCODER, repost, result, vector


@pytest.fixture(scope="module")
def worded():
    captions = {
        "holiday/a.png": "Don’t touch my CAFÉ crème",
        "holiday/b.png": "my cafe, dont you touch",
        "c:\\memes\\Żółć_2.jpg": "the cats sat",
        "d.png": "我不喜欢星期一 😂",
        "e.png": "a category OR NOT",
    }
    with Collection(Database(None)) as collection:
        collection.memes.add(Entry(result(*pair)) for pair in captions.items())
        yield collection


@pytest.mark.parametrize(
    ("words", "memes"),
    [
        ("don't cafe", [1, 2]),
        ("DONT café", [1, 2]),
        ('"touch my"', [1]),
        ("“my cafe” creme", [1]),
        ('"you touch', [2]),
        ("holiday", []),
        ("memes", []),
        ("zolc", [3]),
        ("b.png", [2]),
        ("cat", [3]),
        ("categ", [5]),
        ('"categ"', []),
        ("星期一", [4]),
        ("期星", []),
        ("😂", [4]),
        ("OR NOT", [5]),
        ("?!", []),
    ],
)
def test_search_ignores_accents_apostrophes_and_folders(worded, words, memes):
    assert worded.find(Query(words)).ids.tolist() == memes


@given(st.text(max_size=20))
def test_any_text_finds_the_meme_that_says_it_or_has_no_words(text):
    with Collection(Database(None)) as collection:
        collection.memes.add([Entry(result("1.png", f"start {text}"))])
        assert collection.find(Query(f"start {text}")).matching == 1


@given(
    st.lists(st.tuples(st.integers(0, 10), st.integers(1, 4)), max_size=12),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0, 0.3, 0.7]),
)
def test_a_query_gives_what_plain_sorting_and_folding_do(rows, fold, ascending, least):
    memes = {meme: (risk / 10, min(first, meme)) for meme, (risk, first) in enumerate(rows, 1)}
    with Collection(Database(None)) as collection:
        collection.memes.add(Entry(result(str(m), risk=r)) for m, (r, _) in memes.items())
        for meme, (_, first) in memes.items():
            repost(collection, meme, first)
        found = collection.find(Query(fold=fold, ascending=ascending, least=least))
    kept = [meme for meme in memes if memes[meme][0] >= least]
    kept.sort(key=lambda meme: memes[meme][0] * (1 if ascending else -1))
    firsts = {memes[meme][1]: meme for meme in reversed(kept)}
    assert found.ids.tolist() == [m for m in kept if not fold or m in firsts.values()]
    assert found.matching == len(kept)


def test_a_blocklist_match_leads_the_queue_and_a_failure_ends_it(collection):
    listed = result("listed", risk=0.01, flagged=True, reasons=("blocklist",))
    failed = replace(result("bad"), status="error", risk=None, misogyny=None)
    collection.add([failed, result("mild"), result("worst", risk=0.99), listed])
    assert [r.source for r in collection.search()] == ["listed", "worst", "mild", "bad"]


def test_likeness_is_exact_takes_filters_and_never_mixes_encoders(collection):
    other = BundleId("vision", "8.0.0")
    collection.add(result(f"{n}.png", risk=n % 2, seed=n) for n in range(1500))
    collection.add([result("twin.png", seed=700, encoder=other)])
    like = {ENCODER: vector(700)}
    found = collection.find(Query(like=like, nearest=3))
    exact = np.argsort([-vector(n) @ vector(700) for n in range(1500)]) + 1
    assert (found.ids.tolist(), found.incomparable) == (exact[:3].tolist(), 1)
    flagged = collection.find(Query(like=like, only=("flagged",), nearest=1))
    assert flagged.ids[0] == next(meme for meme in exact if meme % 2 == 0)
    both = collection.find(Query(like=like | {other: vector(700)}, nearest=2))
    assert both.ids.tolist() == [701, 1501]
    assert "1,500 by vision/9.0.0, 1 by vision/8.0.0" in collection.summary.remarks()[-1]


def test_an_update_in_place_moves_every_index_and_keeps_the_vectors(collection):
    collection.add([result("a.png", "old words", 0.9, seed=1), result("b.png", risk=0.3)])
    collection.memes.update({1: result("a.png", "new words", 0.2, metadata={"risk": 1, "by": "x"})})
    assert collection.find(Query()).ids.tolist() == [2, 1]
    assert [collection.find(Query(word)).matching for word in ("old", "new")] == [0, 1]
    for column in ("flagged", "reason=misogyny", "sentiment=negative"):
        assert not collection.find(Query(only=(column,))).matching
    assert collection.memes[1].result.features.picture == pytest.approx(vector(1), abs=1e-3)
    by = "SELECT id FROM memes WHERE json_extract(result, '$.metadata.by') = ?", ["x"]
    assert collection.find(Query(among=(by,))).ids.tolist() == [1]
    row = collection.to_pandas().iloc[0]
    assert (row.file, row.risk, row.metadata_risk, row.by) == ("a.png", 0.2, 1, "x")
