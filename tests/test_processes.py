import multiprocessing
import pickle

import pytest

from tests.samples import EXAMPLES, HATEFUL

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_a_used_analyzer_works_in_a_forked_child(analyzer):
    expected = analyzer.analyze(EXAMPLES / "astronaut.jpg")
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(
        target=lambda: answers.put(analyzer.analyze(expected.source)), daemon=True
    )
    child.start()
    assert answers.get(timeout=120) == expected
    child.join()


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_used_analyzer_can_be_sent_to_a_pool(reader, start):
    pictures = [EXAMPLES / "cat.jpg", EXAMPLES / "coffee.jpg"]
    expected = list(map(reader.analyze, pictures))
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.map_async(reader.analyze, pictures).get(120) == expected


def test_a_pickled_analyzer_keeps_its_options_and_holds_no_models(analyzer):
    strict = analyzer.using(only="misogyny", thresholds={"misogyny": 0.1})
    expected, pickled = strict.analyze(text=HATEFUL), pickle.dumps(strict)
    assert len(pickled) < 2000
    assert pickle.loads(pickled).analyze(text=HATEFUL) == expected


@pytest.mark.parametrize("flood", ["😀👩‍🔧🫠" * 3000, "⑽" * 19_000], ids=["emoji", "ligatures"])
def test_a_text_of_too_many_tokens_is_refused_and_never_called_clean(analyzer, flood):
    earlier = analyzer.analyze(text="Good morning")
    text = f"{flood} {HATEFUL}"
    for result in (analyzer.analyze(text=text), analyzer.revise(earlier, text)):
        assert (result.status, result.flagged) == ("error", None)
        assert "limit of 6,000" in result.error


@pytest.mark.parametrize("flood", ["ﷺ" * 19_000, "㍿" * 19_000], ids=["words", "one word"])
def test_a_flood_in_a_script_that_is_not_read_hides_nothing(analyzer, flood):
    result = analyzer.analyze(text=f"{flood} {HATEFUL}")
    assert (result.misogyny.present, result.misogyny.unsure) == (True, True)


@pytest.mark.parametrize(
    "text", ["have a nice day 婊子", "ты.глупая.шлюха", "have a nice day @шлюха", "你是婊子.去死吧"]
)
def test_words_that_no_encoder_saw_are_never_called_clean_and_sure(analyzer, text):
    result = analyzer.analyze(text=text)
    assert result.misogyny.unsure
    assert "language" in result.notes[0]


def test_a_face_made_of_letters_is_no_other_language(analyzer):
    assert analyzer.analyze(text="have a nice day ¯\\_(ツ)_/¯").notes == ()
