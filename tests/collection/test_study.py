import csv
import io
import zipfile
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score

from memeapp import Analysis, Collection, MemeappError
from memeapp.collection.study.agreement import alpha
from memeapp.collection.study.intervals import corrected, sample_alone, wilson
from memeapp.collection.study.sample import Sample
from memeapp.pages.report import report
from memeapp.schema.results import Flag
from tests.collection.made_up import result
from tests.samples import EXAMPLES

HOSTILE = "=<script>{{x}}"


def is_misogynous(meme):
    """A tenth are. The model flags those, and as many more."""
    return meme % 10 == 0


def made(number):
    risk = 0.9 if is_misogynous(number) else 0.6 if number % 10 == 1 else 0.05
    cells = {"channel": HOSTILE if number % 4 else "news", "likes": number}
    cells["date"] = f"2024-0{1 + number % 3}-15"
    own = {"spam": Flag(risk > 0.5, risk, False)}
    return replace(result(f"{number}.png", f"meme {number}", risk, metadata=cells), custom=own)


@pytest.fixture
def study(collection):
    collection.add(map(made, range(1, 401)))
    return collection


def code(study, coder, memes, question="misogyny", truth=is_misogynous):
    answers = {meme: {question: "yes" if truth(meme) else "no"} for meme in memes}
    Sample(study.database).record(coder, answers)


@given(st.integers(0, 50), st.integers(1, 50))
def test_wilson_s_interval_is_scipy_s(count, others):
    theirs = binomtest(count, count + others).proportion_ci(method="wilson")
    assert wilson(count / (count + others), count + others)[1:] == pytest.approx(theirs, abs=1e-6)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.5, 1]), st.floats(0, 1)), min_size=3), st.floats(0, 1)
)
def test_a_corrected_share_lies_in_its_interval(pairs, mean_score):
    share, low, high = corrected(*np.array(pairs, float).T, mean_score, 1000)
    assert 0 <= low <= share <= high <= 1 and low < high


@pytest.mark.parametrize(("rate", "skill", "bias"), [(0.05, 2, 0), (0.3, 2, 2), (0.3, 0, 0)])
def test_intervals_cover_whether_the_model_is_good_biased_or_useless(rate, skill, bias):
    chance, found = np.random.default_rng(0), []
    truth = (np.arange(3000) < rate * 3000).astype(float)
    scores = 1 / (
        1
        + np.exp(
            3
            - bias
            - skill * (chance.normal(size=3000) + skill * truth)
            - chance.normal(size=3000) / 2
        )
    )
    for _ in range(1500):
        drawn = chance.choice(3000, 200, replace=False)
        ours = corrected(truth[drawn], scores[drawn], scores.mean(), 3000)
        found.append((*ours[1:], *sample_alone(truth[drawn], 3000)[1:]))
    low, high, plain_low, plain_high = np.transpose(found)
    assert 0.93 <= np.mean((low <= rate) & (rate <= high)) <= 0.97
    assert np.mean(high - low) / np.mean(plain_high - plain_low) < (0.9 if skill else 1.01)


@given(st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=4), min_size=1, max_size=12))
def test_alpha_follows_its_definition(units):
    pooled = [value for unit in units for value in unit]
    within = sum(2 * (a != b) / (len(u) - 1) for u in units for a, b in combinations(u, 2))
    expected = np.mean([a != b for a, b in combinations(pooled, 2)])
    found = alpha(np.array([np.bincount(unit, minlength=3) for unit in units]))
    assert found == (pytest.approx(1 - within / len(pooled) / expected) if expected else None)


def test_shares_are_counted_over_time_and_by_group(study):
    table = study.to_pandas()
    theirs = table.groupby([table.date.dt.strftime("%Y-%m"), "channel"]).misogyny.agg(
        ["sum", "size"]
    )
    ours = study.shares("Misogyny", by=["DATE", "channel"], per="month").set_index(
        ["date", "channel"]
    )
    assert ours[["count", "memes"]].sort_index().to_numpy().tolist() == theirs.to_numpy().tolist()
    assert ours.corrected.isna().all()
    assert study.shares("flagged", by="date", per="week").date[0] == "2024-01-15"
    assert list(study.shares("spam", by="likes", where="likes<=200").likes)[1] == "51 to 100"
    assert list(study.shares("sentiment").share) == [0.2, 0, 0.8]
    assert study.shares("flagged", where="likes>400").empty


@pytest.mark.parametrize(("verdict", "question"), [("misogyny",) * 2, ("spam", "custom_spam")])
def test_a_sample_corrects_a_share_that_the_model_doubles(study, verdict, question):
    memes = study.sample.draw(100, verdict, seed=1)
    code(study, "a", memes, question)
    code(study, "b", memes[:60], question, lambda meme: meme % 10 == 0 or meme == memes[0])
    (row,) = study.shares(verdict).itertuples()
    assert row.share == 0.2 and row.corrected_low < 0.1 < row.corrected_high < 0.17
    by_channel = study.shares(verdict, by="channel", where="likes<=300").set_index("channel")
    assert by_channel.corrected.notna().to_dict() == {HOSTILE: True, "news": False}
    (found,) = study.sample.agreement().itertuples()
    a, b = ([m % 10 == 0 or (is_b and m == memes[0]) for m in memes[:60]] for is_b in (False, True))
    assert found.kappa == pytest.approx(cohen_kappa_score(a, b)) and found.kappa < 1
    assert (found.coded, found.coded_twice) == (100, 60) and 0.3 < found.model_precision < 0.7
    page = report(study, "day.db")
    assert "Corrected by 100" in page and "&lt;script" in page and "<script" not in page


def test_a_sample_that_is_not_random_corrects_nothing(study):
    def is_corrected(**options):
        return study.shares("misogyny", **options).corrected.notna().all()

    memes = study.sample.draw(200, "misogyny", seed=1)
    code(study, "a", memes[::2])
    assert not is_corrected() and "skipped" in study.shares("misogyny").attrs["remarks"][0]
    code(study, "a", memes)
    study.add(map(made, range(401, 601)))
    assert not is_corrected() and is_corrected(where="likes<=400")
    with pytest.raises(MemeappError, match="seed stays 1"):
        study.sample.draw(200, seed=2)
    more = study.sample.draw(10)
    assert [meme for meme in more if meme <= 400] == memes and 70 < len(more) - 200 < 130
    assert not is_corrected()
    code(study, "a", set(more) - set(memes))
    assert is_corrected()


def test_a_codebook_s_categories_are_coded_and_corrected(collection, tmp_path):
    topics = ("art", "sport", "work")
    collection.add(result(f"{n}.png", seed=n % 3) for n in range(1, 91))
    collection.codebook.define("Main topic", categories=dict.fromkeys(topics, ""))
    for meme in range(1, 19):
        collection.codebook.label("Main topic", meme, topics[meme % 3])
    collection.codebook.apply("Main topic")
    memes = collection.sample.draw(45, "main topic", seed=1)
    rows = "".join(f"{meme}.png,{topics[meme % 3].upper()}\n" for meme in memes)
    (sheet := tmp_path / "sheet.csv").write_text("file,Main topic\n" + rows)
    collection.sample.read(sheet, coder="a")
    shares = collection.shares("main topic")
    assert list(shares.corrected) == pytest.approx([1 / 3] * 3, abs=0.04)
    assert "to teach this label" in shares.attrs["remarks"][0]
    assert "taught with 18 memes" in collection.methods()


def filled(path, coder, answers):
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    rows[0]["coder"] = coder
    for row, answer in zip(rows, answers, strict=False):
        row["misogyny"] = answer
    with (new := path.with_name("filled.csv")).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))
    return new


def test_a_sheet_is_blind_and_comes_back_whole_or_not_at_all(study, tmp_path):
    memes, sample = study.sample.draw(5, "misogyny", seed=1), Sample(study.database)
    study.export(sheet := tmp_path / "sheet.csv", "sheet")
    assert sheet.read_text("utf-8-sig").startswith("item,file,coder,misogyny,caption,post\n")
    for coder, answers, told in (("a", ["1", "maybe"], '"maybe"'), ("", ["1"], "who coded")):
        with pytest.raises(MemeappError, match=told):
            study.sample.read(filled(sheet, coder, answers))
    assert not sample.coders()
    assert "3 of 5" in study.sample.read(filled(sheet, "a", ["Yes", "0", "?"]))[-1]
    assert "changed: 1" in study.sample.read(filled(sheet, "A", ["no"]))[-1]
    answers = {meme: {"misogyny": a} for meme, a in zip(memes, ("no", "no", "?"), strict=False)}
    study.export(tmp_path / "answers.xlsx", "answers")
    study.sample.forget("a")
    study.sample.read(tmp_path / "answers.xlsx")
    assert sample.of("a") == answers
    (own := tmp_path / "own.csv").write_text(f"image,Misogynous\n{memes[0]}.png,1\nother.png,0\n")
    assert '"other.png"' in study.sample.read(own, coder="b")[0]
    assert sample.of("b") == {memes[0]: {"misogyny": "yes"}}
    with pytest.raises(MemeappError, match="coder's sheet"):
        study.add_metadata(sheet)
    with pytest.raises(MemeappError, match="coder's work"):
        study.export(sheet, "sheet")


def test_a_packed_sheet_has_the_pictures_without_their_names(tmp_path):
    with Collection.open(tmp_path / "day.db", create=True) as collection:
        collection.add([result(str(EXAMPLES / "cat.jpg"))])
        collection.sample.draw(9, "misogyny")
        collection.export(tmp_path / "sheet.zip", "sheet")
    with zipfile.ZipFile(tmp_path / "sheet.zip") as package:
        assert package.read("pictures/0001.jpg") == (EXAMPLES / "cat.jpg").read_bytes()
        with zipfile.ZipFile(package.open("sheet.xlsx")) as book:
            assert b"cat.jpg" not in b"".join(map(book.read, book.namelist()))


def test_a_result_draws_itself_in_a_notebook(analyzer):
    drawn = analyzer.analyze(EXAMPLES / "cat.jpg", post="<b>so true")._repr_html_()
    assert "data:image/jpeg" in drawn and "Sentiment: " in drawn and "&lt;b&gt;so true" in drawn
    assert "<img" not in result("gone.png")._repr_html_()
    assert "It broke" in Analysis("a.png", "error", "It broke")._repr_html_()
