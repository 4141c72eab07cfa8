"""Features together: metadata, verdicts, themes and own labels in filters and groups."""

from dataclasses import replace

import pytest

from memeapp import MemeappError
from memeapp.batch.output import Run
from memeapp.collection.output import CollectionOutput
from memeapp.pages.report import report
from memeapp.pages.study import Charted
from memeapp.schema.results import Caption, Choice, Flag, SecondOpinion
from memeapp.verdicts.second_opinion import with_opinion
from tests.collection.made_up import result


@pytest.fixture
def study(collection):
    """The table's own `misogyny` says the opposite of ours, and d has no own labels."""
    for name, risk, topic in (("a", 0.9, "outer space"), ("b", 0.1, "pets"), ("c", 0.1, "pets")):
        scores = {each: float(each == topic) for each in ("outer space", "pets")}
        own = {"advert": Flag(name == "b", 0.5, False), "my_topic": Choice(topic, scores, False)}
        cells = {"misogyny": "no" if risk > 0.5 else "yes"}
        meme = result(name, risk=risk, metadata=cells, language="es" if name == "b" else "en")
        collection.add([replace(meme, custom=own)])
    collection.add([result("d")])
    collection.arrays.put("theme", [1, 2, 3], [2, 1, 2])
    return collection


@pytest.mark.parametrize(
    ("where", "found"),
    [
        ("advert=yes", "b"),
        ("custom_advert=0", "ac"),
        ("advert=", "d"),
        ("My topic=Outer space", "a"),
        ("theme_id=2", "ac"),
        ("misogyny=yes", "a"),
        ("language=ES", "b"),
        ("language!=en", "bd"),
        ("metadata_misogyny=yes", "bc"),
        ("sentiment=neutral", ""),
    ],
)
def test_a_filter_names_columns_as_pandas_and_shares_do(study, where, found):
    assert "".join(sorted(each.source for each in study.search(where=where))) == found


@pytest.mark.parametrize("where", ["sentiment=negativ", "sentiment>negative", "advert=perhaps"])
def test_a_wrong_answer_gets_the_right_ones(study, where):
    with pytest.raises(MemeappError, match="one of: n"):
        study.search(where=where)


@pytest.mark.parametrize(
    ("by", "counts"),
    [
        ("theme_id", [("1", 1, 0), ("2", 2, 1), ("(none)", 1, 0)]),
        ("my topic", [("outer space", 1, 1), ("pets", 2, 0), ("(none)", 1, 0)]),
        ("language", [("en", 2, 1), ("es", 1, 0), ("(none)", 1, 0)]),
        ("misogyny", [("no", 3, 0), ("yes", 1, 1)]),
        ("metadata_misogyny", [("no", 1, 1), ("yes", 2, 0), ("(none)", 1, 0)]),
    ],
)
def test_shares_are_grouped_by_themes_and_verdicts(study, by, counts):
    frame = study.shares("flagged", by=by)
    assert list(zip(frame.iloc[:, 1], frame.memes, frame["count"], strict=True)) == counts
    assert frame.columns[1] in report(study, "study", False, Charted(["flagged"], [by]))


def test_a_label_that_is_only_defined_says_what_it_needs(study):
    study.codebook.define("Spam mail")
    with pytest.raises(MemeappError, match="Apply it first"):
        study.shares("spam mail")
    with pytest.raises(MemeappError, match="yes or no"):
        study.codebook.label("spam mail", 1, "maybe")


def test_a_share_says_how_many_memes_lack_the_verdict(study):
    (remark,) = study.shares("advert").attrs["remarks"]
    assert "1 of 4 memes. Apply the label again" in remark
    assert not study.shares("misogyny").attrs["remarks"]


@pytest.mark.parametrize(
    ("caption", "again", "stays"), [("hi", False, True), ("ho", False, False), ("hi", True, False)]
)
def test_a_new_analysis_keeps_the_codebook_s_verdicts_and_an_opinion_of_the_same_words(
    collection, caption, again, stays
):
    first, own = result("a", "hi", path="/a", sha256="0"), {"advert": Flag(True, 0.9, False)}
    collection.add([with_opinion(replace(first, custom=own), SecondOpinion("large", True))])
    collection.codebook.define("advert")
    output = CollectionOutput(collection.database, Run({"heads": "9.0.0"}, {}), again)
    output.start({})
    output.write(replace(first, text=Caption(caption), bundles={"heads": "9.0.0"}))
    output.close(True)
    (later,) = collection
    assert later.bundles and later.custom == own
    assert (bool(later.second_opinion), later.flagged) == (stays, stays)
