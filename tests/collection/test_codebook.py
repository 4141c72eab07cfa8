"""The codebook on made-up vectors, and from end to end on real ones."""

import json
from dataclasses import replace

import pytest

from memeapp import Analyzer, Collection, MemeappError
from memeapp.collection.queries import Query
from memeapp.schema.features import Features
from memeapp.schema.results import BlocklistMatch, Choice, SecondOpinion
from memeapp.store.store import Store
from memeapp.verdicts.second_opinion import with_opinion
from tests.collection.made_up import ENCODER, repost, result, vector
from tests.samples import HATEFUL, card, kitten

KINDS = ("cat", "dog", "owl")


def kind_of(meme):
    return meme.result.source.split()[0]


@pytest.fixture
def animals(collection):
    def animal(number):
        features = Features({ENCODER: vector(1000 + number % 3) + 0.7 * vector(number)})
        return replace(result(f"{KINDS[number % 3]} {number}.png"), features=features)

    collection.add([*map(animal, range(90)), result("from a table.png")])
    return collection


def teach(codebook, name, answer_of, count):
    for _ in range(count):
        (meme,) = codebook.to_label(name)
        codebook.label(name, meme.id, answer_of(meme))


def test_a_flag_is_taught_applied_and_removed(animals):
    codebook = animals.codebook
    assert codebook.define("Night Bird") == "night_bird"
    with pytest.raises(MemeappError, match="5 examples"):
        codebook.apply("night_bird")
    teach(codebook, "Night Bird", lambda meme: kind_of(meme) == "owl", 24)
    outcome = codebook.scores("night_bird")
    assert (outcome.memes, outcome.before, outcome.after > 0.9) == (24, None, True)
    assert {kind_of(meme) for meme in codebook.ranking("night_bird", limit=30)} == {"owl"}
    assert {tuple(each.labels) for each in animals.corrections} == {("night_bird",)}

    before = [(each.risk, each.sentiment) for each in animals]
    assert codebook.apply("night_bird") == 90
    found = animals.memes.each(animals.find(Query(only=("custom_night_bird",))).ids)
    assert [kind_of(meme) for meme in found] == ["owl"] * 30
    assert [(each.risk, each.sentiment) for each in animals] == before
    codebook.remove("night_bird")
    assert "custom_night_bird" not in animals.to_pandas()
    assert (list(codebook.codes), len(animals.corrections)) == ([], 24)


def test_categories_can_be_redefined_and_keep_the_answers_that_fit(animals, tmp_path):
    codebook = animals.codebook
    codebook.define("animal", categories=dict.fromkeys(["Cat", "dog", "owl"], ""))
    teach(codebook, "animal", kind_of, 21)
    codebook.apply("animal")
    frame = animals.to_pandas()[:90]
    assert (frame.custom_animal == frame.file.str[:3]).all()
    codebook.define("animal", categories=dict.fromkeys(["cat", "dog", "fox"], ""))
    assert set(codebook.lesson("animal").answers.values()) == {"cat", "dog"}
    codebook.apply("animal")
    assert animals.summary.own_labels()[0].labels == ("cat", "dog", "fox")
    with Collection.open(tmp_path / "merged.db", create=True) as merged:
        merged.add(animals.database.path)
        assert merged.codebook.scores("animal") == codebook.scores("animal")


def test_a_repost_of_a_labelled_meme_is_neither_offered_nor_counted_twice(animals):
    codebook = animals.codebook
    codebook.define("cat")
    for meme in range(4, 80, 3):
        repost(animals, meme, 1)
    for meme in (4, 7, 10, 13, 16, 2, 3, 5, 6, 8):
        codebook.label("cat", meme, meme % 3 == 1)
    assert codebook.scores("cat") is None
    offered = [meme.id for meme in codebook.to_label("cat", 100)]
    assert len(offered) == len(set(offered)) == 90 - 27 - 5
    codebook.label("cat", 2, None)
    assert 2 in [meme.id for meme in codebook.to_label("cat", 100)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("define", "hate"), "cannot name a label"),
        (("define", "x", "--category", "a:"), "from 2 to 20"),
        (("define", "x", "--category", "a:", "--category", "A :"), "all different"),
        (("define", "x", "--category", "a:", "--category", "unsure:"), "cannot name a category"),
        (("define", "x", "--category", "yes:", "--category", "no:"), "needs no categories"),
        (("define", "x", "--category", "a:", "--category", "score:"), "Rename it"),
        (("label", "cat", "maybe", 1), 'takes yes or no, and not "maybe"'),
        (("label", "cat", "yes", 1, 999), "no meme 999"),
        (("rank", "dog"), "It has: cat"),
        (("rank", "cat", "--category", "big"), "no category"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(animals, cli, arguments, message):
    animals.codebook.define("cat")
    status, _, err = cli("codebook", animals.database.path, *arguments)
    assert (status, message in err) == (1, True), err
    assert (len(animals.corrections), len(list(animals.codebook.codes))) == (0, 1)


def test_a_result_file_is_refused_as_nothing_would_be_kept(animals, cli, tmp_path):
    animals.export(file := tmp_path / "day.jsonl")
    assert [cli(*call)[0] for call in (("codebook", file, "list"), ("rescore", file))] == [2, 2]


@pytest.fixture(scope="module")
def real(analyzer):
    seeing = analyzer.using(only="text,sentiment,misogyny")
    pictures = [kitten().rotate(30 * n) if n % 2 else card(f"NOTE {n}") for n in range(12)]
    texts = [f"number {'abcdefghijkl'[n] * 5}" for n in range(12)]
    texts[0] = "What a lovely day it is in the park. " * 20 + HATEFUL
    return [
        replace(seeing.analyze(picture, text=text), source=f"{n}.png")
        for n, (picture, text) in enumerate(zip(pictures, texts, strict=True))
    ]


def test_from_a_description_to_a_bundle_that_rescores_without_pictures(
    real, analyzer, collection, own_home, descriptions, cli
):
    (own_home / "bundles/descriptions").symlink_to(descriptions)
    collection.add([*real, result("from a table.png")])
    status, out, err = cli("codebook", path := collection.database.path, "define", "pets", "a cat")
    assert status == 0, err
    assert {int(line.split()[0]) for line in out.splitlines()[:6]} == set(range(2, 13, 2))
    cli("codebook", path, "label", "pets", "yes", *range(2, 13, 2))
    cli("codebook", path, "label", "pets", "No", *range(1, 13, 2))
    assert cli("codebook", path, "list")[1].splitlines()[-1].split()[:3] == ["pets", "12", "AUC"]
    assert "12 of 13" in cli("codebook", path, "apply", "pets")[2]
    applied = [each.custom.get("pets") for each in collection]
    assert cli("codebook", path, "bundle", "mine")[0] == 0
    assert "pets" in Store().get("mine").file("labels.csv").read_text()
    assert Analyzer(method="mine").analyze(kitten().rotate(10)).custom["pets"].present

    cli("codebook", path, "remove", "pets")
    collection.decisions.decide(1, "remove", "me")
    assert "Rescored 12 of 13" in cli("rescore", path, "--method", "mine")[2]
    for old, flag, new in zip(real, applied, collection, strict=False):
        assert new.custom["pets"].score == pytest.approx(flag.score, abs=0.05)
        assert new.risk == pytest.approx(old.risk, abs=0.01)  # the long caption's too
        assert (new.options, new.emotion) == (old.options | {"method": ["mine"]}, None)
        assert new.bundles.keys() == {*old.bundles, "mine"}
    assert collection.to_pandas().decision[0] == "remove"

    collection.codebook.define("kind", categories={"a": "", "b": ""})
    answer = Choice("a", {"a": 1.0, "b": 0.0}, False)
    collection.memes.update({1: replace(collection.memes[1].result, custom={"kind": answer})})
    assert collection.rescore(analyzer) == 12
    first = json.loads(cli("search", path, "lovely", "--format", "jsonl")[1])
    assert (list(first["custom"]), first["bundles"]) == (["kind"], real[0].bundles)
    assert "custom_pets" not in collection.summary.filters()


def test_rescoring_keeps_opinions_blocklist_matches_and_notes(real, analyzer, collection):
    listed = {"blocklist": (BlocklistMatch(7),), "flagged": True, "reasons": ("blocklist",)}
    stored = [
        with_opinion(real[1], SecondOpinion("large", True)),
        replace(real[3], **listed),
        replace(real[5], notes=("The caption is unlike the picture's.",), metadata={"likes": 3}),
    ]
    collection.add(stored)
    assert collection.rescore(analyzer) == 3
    for old, new in zip(stored, collection, strict=True):
        kept = "flagged reasons second_opinion blocklist notes metadata".split()
        assert [getattr(new, name) for name in kept] == [getattr(old, name) for name in kept]
