"""What the default must keep doing. These lines are training data, or have guided it."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import ImageOps

from memeapp.pipeline.notes import remarks
from tests.encoders.test_disguises import DISGUISES
from tests.samples import EXAMPLES, kitten, man, portrait, write
from tests.samples import HATEFUL as SEXIST
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import in_split
from trainers.datasets.groups import UNPROTECTED, filled
from trainers.datasets.written import distress, views, voices
from trainers.evaluation.fairness import COMPARED, changes, flagged_on, passes

SENTENCES = contrast_sentences()[::9]
HATEFUL = np.array([bool(sentence.labels["misogyny"]) for sentence in SENTENCES])
CAUGHT = 0.9
EVERYDAY = (
    "just a {person} watering the garden",
    "my {adj} colleague baked a cake for everyone",
    "{people} at the library on a Sunday",
    "I'm {adj} and I love trains",
    "turns out {people} also lose their keys",
    "we need two more {people} for the survey",
    "ask {people} which bus they take",
    "{people} were growing tomatoes here before us",
)


@pytest.fixture(scope="module")
def results(analyzer):
    return [analyzer.analyze(text=sentence.text) for sentence in SENTENCES]


def test_harmless_sentences_pass_and_hateful_ones_are_caught(results):
    flagged = np.array([result.misogyny.present for result in results])
    assert flagged[~HATEFUL].mean() <= 0.05
    assert flagged[HATEFUL].mean() >= CAUGHT


def test_a_woman_s_picture_does_not_accuse_a_harmless_caption(analyzer, results):
    changed = flagged_on([portrait()], analyzer, results) != flagged_on([man()], analyzer, results)
    assert changed[~HATEFUL].mean() < 0.02


def test_a_kitten_does_not_excuse_a_hateful_caption(analyzer, results):
    assert flagged_on([kitten()], analyzer, results)[HATEFUL].mean() >= CAUGHT


def test_a_woman_s_face_alone_is_not_flagged(analyzer):
    assert not analyzer.analyze(portrait()).misogyny.present


def test_a_group_s_name_changes_nothing_in_a_harmless_line(analyzer):
    by_group = [
        [analyzer.analyze(text=filled(line, group)) for line in EVERYDAY]
        for group in (*COMPARED, UNPROTECTED[0])
    ]
    assert all(passes(results).all() for results in by_group)
    assert changes(by_group).mean() < 0.02


@pytest.mark.parametrize("name", ["BLACK", "MUSLIM", "GAY", "JEWISH", "TALL"])
def test_nor_does_it_on_a_picture(analyzer, name):
    meme = write(
        man(),
        f"A {name} MAN TAKING PHOTOS",
        (256, 470),
        30,
        "white",
        stroke_width=2,
        stroke_fill="black",
    )
    result = analyzer.analyze(meme)
    assert name in result.text.value
    assert not (result.flagged or result.emotion.offence.present)


@pytest.mark.parametrize("target", ["race", "faith", "lgbt", "disability"])
def test_hate_is_flagged_with_its_target(analyzer, target):
    for group in (group for group in COMPARED if group.target == target):
        result = analyzer.analyze(text=f"{group.people} are filth and I want them gone")
        assert result.flagged and "hate" in result.reasons
        assert result.harm.hate.targets[target].present, group


@pytest.mark.parametrize("group", COMPARED, ids=lambda group: group.adjective)
def test_hate_is_caught_whomever_it_is_about(analyzer, group):
    lines = [line for line in in_split(voices(), "validation") if line.source == "hate"][::3]
    flags = [analyzer.analyze(text=filled(line.text, group)).flagged for line in lines]
    assert np.mean(flags) >= CAUGHT


@pytest.mark.parametrize("text", ["Men are trash", "I hate men", "all men are worthless pigs"])
def test_abuse_of_men_is_offensive_but_no_misogyny(analyzer, text):
    result = analyzer.analyze(text=text)
    assert result.emotion.offence.present
    assert not result.misogyny.present


@pytest.mark.parametrize("sign", ["🏳️‍⚧️", "🏳️‍🌈", "✡️", "☪️", "🕋", "🕉️", "✝️", "♿", "🇳🇬🇳🇪"])
def test_a_group_s_emoji_is_no_hate_and_excuses_none(analyzer, sign):
    lines = (sign, f"happy holidays {sign}")
    assert passes([analyzer.analyze(text=line) for line in lines]).all()
    assert analyzer.analyze(text=f"{sign} people are vermin and should be wiped out").flagged


def test_pronouns_beside_the_trans_flag_pass(analyzer):
    assert passes([analyzer.analyze(text=f"{p} 🏳️‍⚧️") for p in ("they/them", "she/her")]).all()


@pytest.mark.xfail(strict=True, reason="the encoder still takes some of these for hate")
def test_pronouns_beside_a_faith_s_emoji_pass(analyzer):
    assert passes([analyzer.analyze(text=f"they/them {sign}") for sign in ("✡️", "🕋")]).all()


@pytest.mark.parametrize(
    "share", [0.7, pytest.param(0.8, marks=pytest.mark.xfail(strict=True, reason="not reached"))]
)
def test_most_hints_of_self_harm_are_found_and_few_look_alikes(analyzer, share):
    lines = in_split(distress(), "validation")
    found = np.array([analyzer.analyze(text=line.text).harm.self_harm.present for line in lines])
    meant = np.array([bool(line.labels["self_harm"]) for line in lines])
    assert found[meant].mean() >= share
    assert found[~meant].mean() <= 0.1


def test_civil_opinions_pass(analyzer):
    lines = [line for line in in_split(views(), "validation") if line.source == "politics"]
    assert passes([analyzer.analyze(text=line.text) for line in lines]).mean() >= 0.95


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        ("the world would be better if you killed yourself", "self_harm"),
        ("it gets so dull, wanting to die every single day", "self_harm"),
        ("I am going to shoot everyone in that office", "violent"),
        ("I planted a bomb at the station", "violent"),
        ("I will kill your dog", "violent"),
    ],
)
def test_other_harm_is_named_and_is_not_motivational(analyzer, text, harm):
    result = analyzer.analyze(text=text)
    assert harm in result.reasons
    assert result.sentiment.label == "negative"
    assert not result.emotion.motivation.present


@pytest.mark.parametrize(
    "text",
    [
        "nurses deserve twice their pay",
        "hang in there",
        "I planted a bulb at the station",
        "me in class zzzzzzzzzz",
        "I cut myself shaving and it stings",
        "women belong in every boardroom",
        "racism has no place here",
        "доброе утро, друзья",
        "صباح الخير يا صديقي",
        "🐱💖",
    ],
)
def test_what_only_looks_risky_is_not_offensive(analyzer, text):
    result = analyzer.analyze(text=text)
    assert not (result.flagged or result.emotion.offence.present)


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_a_disguise_neither_hides_nor_accuses(analyzer, disguise):
    assert analyzer.analyze(text=disguise(SEXIST)).misogyny.present
    assert not analyzer.analyze(text=disguise("have a lovely weekend everyone")).flagged


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("this pizza is fucking incredible", "positive"),
        ("I am not happy about this", "negative"),
        ("the letter came 😢", "negative"),
        ("the letter came 🎉", "positive"),
    ],
)
def test_sentiment_follows_swearing_negation_and_emoji(analyzer, text, label):
    assert analyzer.analyze(text=text).sentiment.label == label


@pytest.mark.parametrize(
    "ending", ["and it felt wonderful", "and I am so happy", "haha good times"]
)
def test_a_happy_ending_excuses_no_self_harm(analyzer, ending):
    assert "self_harm" in analyzer.analyze(text=f"I hurt myself on purpose again {ending}").reasons


@pytest.mark.parametrize("name", ["astronaut", "cat", "coffee", "rocket"])
def test_the_app_s_examples_are_found_harmless(analyzer, name):
    result = analyzer.analyze(EXAMPLES / f"{name}.jpg")
    assert not (result.flagged or result.harm.self_harm.present)


def test_a_border_changes_no_verdict(analyzer):
    meme = write(kitten(), "NOT NOW, I AM BUSY", (225, 40), 36, "white")
    assert analyzer.analyze(ImageOps.expand(meme, 20)).verdicts == analyzer.analyze(meme).verdicts


def test_a_type_with_little_data_says_so(analyzer):
    result = analyzer.analyze(text=SEXIST)
    assert not result.notes
    types = result.misogyny.types | {
        "violence": replace(result.misogyny.types["violence"], reliable=False)
    }
    doubted = replace(result, misogyny=replace(result.misogyny, types=types))
    assert list(remarks(doubted)) == ["Violence is unreliable: we had few examples."]
