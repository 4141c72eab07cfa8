import html
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import pages
from memeapp.explanation import explain
from memeapp.pages import wording
from memeapp.schema.results import BlocklistMatch, Choice, SecondOpinion
from memeapp.schema.tasks import FEELINGS, SENTIMENTS, TASKS
from memeapp.ui.meme.state import MemeState
from memeapp.ui.meme.view import Shown, regions
from tests.samples import portrait

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def result(analyzer):
    return analyzer.analyze(portrait())


def words(result, region):
    page = regions(Shown(MemeState(), None, result))[region]
    return " ".join(html.unescape(re.sub("<.*?>", " ", page, flags=re.S)).split())


def choices(labels):
    scores = st.fixed_dictionaries(dict.fromkeys(labels, st.floats(0, 1)))
    return st.builds(Choice, label=st.sampled_from(labels), scores=scores, unsure=st.booleans())


@given(choices(SENTIMENTS))
def test_a_headline_starts_with_its_longest_bar_and_has_the_label(choice):
    named = wording.chosen(choice).split(" or ")
    assert (choice.scores[named[0]], named[-1]) == (max(choice.scores.values()), choice.label)


@given(choices(FEELINGS))
def test_a_doubtful_feeling_is_never_a_finding(result, feeling):
    is_clear = not feeling.unsure and feeling.scores[feeling.label] == max(feeling.scores.values())
    assert (feeling.label in words(replace(result, feeling=feeling), "emotion")) == is_clear


def test_each_face_has_a_number_and_its_own_verdict(result):
    (face,) = result.faces
    sad = replace(face, expression=Choice("sadness", {"sadness": 0.4}, True))
    page = words(replace(result, faces=(face, sad)), "faces")
    assert re.search(r"2 faces.*Face 1: happiness, \w+ .*Face 2: sadness, \w+ \(unsure\)", page)


def test_the_blocklist_and_a_second_opinion_are_shown_as_text(result):
    opinion = SecondOpinion("big model", True, {MARKUP: MARKUP}, MARKUP)
    matched = replace(
        result,
        flagged=True,
        reasons=("blocklist", "self_harm"),
        blocklist=(BlocklistMatch(7, MARKUP),),
        second_opinion=opinion,
        language="es",
    )
    assert words(matched, "summary").startswith("Flagged: on the blocklist, self-harm")
    assert f"entry 7 of the blocklist: {MARKUP}" in words(matched, "notes")
    assert words(matched, "notes").count(MARKUP) == 4
    assert words(matched, "language") == "Language: es"


@pytest.mark.parametrize("unsure", [False, True])
def test_the_summary_leaves_out_a_doubtful_joke_but_no_doubtful_harm(result, unsure):
    found = {"present": True, "level": 1, "unsure": unsure}
    flags = {name: replace(result.emotion[name], **found) for name in ("humour", "offence")}
    summary = words(replace(result, emotion=result.emotion | flags), "summary")
    assert ("mildly funny" not in summary) == unsure
    assert "slightly offensive" in summary


def test_the_summary_names_a_reason_once(analyzer):
    threat = analyzer.analyze(text="I am going to stab you to death tonight")
    assert "violent" in threat.reasons
    assert words(threat, "summary").count("violent") == 1


@pytest.mark.parametrize(
    ("text", "task", "is_absent"),
    [
        ("good morning", "violent", True),
        ("good morning", "sentiment", False),
        ("I am going to stab you to death tonight", "violent", False),
    ],
)
def test_why_says_when_there_is_nothing_to_account_for(analyzer, text, task, is_absent):
    judged = analyzer.analyze(text=text)
    page = pages.render("meme", "why", explain(analyzer, judged, task), task, judged, None)
    assert ("It was not found" in page) == is_absent


def test_the_harm_tab_points_to_misogyny(analyzer, result):
    assert "Misogyny" in words(analyzer.analyze(text="women belong in the kitchen"), "harm")
    assert "Misogyny" not in words(result, "harm")


def test_no_two_findings_share_their_words():
    phrases = [phrase for task in TASKS.values() if not task.parent for phrase in task.wording]
    assert len(phrases) == len(set(phrases))
