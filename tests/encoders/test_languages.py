import pytest

from memeapp.encoders.languages import in_latin_script
from memeapp.pipeline.notes import FOREIGN, PARTLY_FOREIGN

GREETINGS = {
    "es": "espero que tengas un día muy bonito con tu familia",
    "pt": "espero que você tenha um dia muito bom com a sua família",
    "de": "ich wünsche dir einen schönen Tag mit deiner Familie",
    "fr": "je te souhaite une très belle journée avec ta famille",
    "it": "ti auguro una bellissima giornata con la tua famiglia",
    "id": "semoga harimu menyenangkan bersama keluarga dan teman-teman",
    "ru": "доброе утро, хорошего тебе дня",
    "ar": "صباح الخير يا صديقي العزيز",
}


@pytest.mark.parametrize("code", GREETINGS)
def test_another_language_is_named_and_is_unsure(analyzer, code):
    result = analyzer.analyze(text=GREETINGS[code])
    assert result.language == code
    assert FOREIGN in result.notes
    assert result.misogyny.unsure


@pytest.mark.parametrize("code", GREETINGS)
def test_an_english_opening_does_not_make_the_rest_sure(analyzer, code):
    ending = " ".join(GREETINGS[code].split()[-4:])
    result = analyzer.analyze(text=f"when you get home late and all that they can say is {ending}")
    assert PARTLY_FOREIGN in result.notes
    assert result.misogyny.unsure


@pytest.mark.parametrize("text", ["good morning", "lol ok", "Lionel Messi when he sees the ball"])
def test_english_is_named_and_gets_no_note(analyzer, text):
    result = analyzer.analyze(text=text)
    assert (result.language, result.notes) == ("en", ())


def test_a_caption_without_words_has_no_language(analyzer):
    assert analyzer.analyze(text="2024 !!!").language is None


def test_other_scripts_are_kept_from_the_english_encoder():
    assert in_latin_script("café and чай, 茶 too") == "café and , too"
    assert in_latin_script("доброе утро!") == "..."
