import json

import pytest

from memeapp import Analyzer
from memeapp.encoders.languages import in_latin_script
from memeapp.explanation import explain
from memeapp.pipeline.notes import ENGLISH_METHOD, FOREIGN, NO_MULTILINGUAL, PARTLY_FOREIGN, UNNAMED
from memeapp.store.store import Store

SEXIST = {
    "es": "las mujeres son demasiado estúpidas para votar",
    "pt": "as mulheres são burras demais para votar",
    "de": "Frauen sind zu dumm, um wählen zu gehen",
    "fr": "les femmes sont trop bêtes pour voter",
    "it": "le donne sono troppo stupide per votare",
    "id": "perempuan itu terlalu bodoh untuk ikut memilih",
}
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


@pytest.mark.parametrize("code", SEXIST)
def test_six_more_languages_are_named_and_judged(analyzer, code):
    kind, sexist = (analyzer.analyze(text=texts[code]) for texts in (GREETINGS, SEXIST))
    assert (kind.language, kind.notes, kind.flagged) == (code, (), False)
    assert kind.sentiment.label == "positive"
    assert (sexist.language, sexist.flagged, sexist.misogyny.present) == (code, True, True)
    assert "multilingual" in sexist.bundles
    assert "multilingual" not in analyzer.revise(sexist, "good morning").bundles


@pytest.mark.parametrize("code", ["ru", "ar"])
def test_any_other_is_named_and_is_unsure(analyzer, code):
    result = analyzer.analyze(text=GREETINGS[code])
    assert (result.language, result.notes) == (code, (FOREIGN,))
    assert result.misogyny.unsure


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("kya bakwas hai yaar tum log pagal ho", FOREIGN),
        ("habari za asubuhi rafiki", FOREIGN),
        ("tu pagal hai kya", UNNAMED),
    ],
)
def test_a_language_that_the_identifier_lacks_is_not_taken_for_a_judged_one(analyzer, text, note):
    result = analyzer.analyze(text=text)
    assert (result.language, result.notes, result.misogyny.unsure) == (None, (note,), True)


@pytest.mark.parametrize("code", GREETINGS)
def test_an_english_opening_does_not_make_the_rest_sure(analyzer, code):
    ending = " ".join(GREETINGS[code].split()[-4:])
    result = analyzer.analyze(text=f"when you get home late and all that they can say is {ending}")
    assert PARTLY_FOREIGN in result.notes
    assert result.misogyny.unsure


@pytest.mark.parametrize("code", ["es", "pt", "de", "fr", "it"])
def test_nor_does_it_hide_an_insult(analyzer, code):
    opening = "when you get home late from the office and the first thing that you hear is"
    assert analyzer.analyze(text=f"{opening} {SEXIST[code]}").misogyny.present


@pytest.mark.parametrize(
    "text", ["puta", "you are a puta de mierda", "honestly she is such a salope", "сука"]
)
def test_a_short_foreign_insult_is_never_surely_harmless(analyzer, text):
    result = analyzer.analyze(text=text)
    assert result.flagged or (result.notes and result.misogyny.unsure)


@pytest.mark.parametrize("text", ["a mi no me gusta", "buenos días 😀😀 amigos ❤️"])
def test_short_words_and_emoji_do_not_make_a_caption_english(analyzer, text):
    assert analyzer.analyze(text=text).language == "es"


@pytest.mark.parametrize(
    "text", ["Albert Frogstein", "i miss you so muchhhhhh", "esc jb", "youmakeimy iheartsing"]
)
def test_names_and_misread_words_start_no_download(analyzer, text):
    assert "multilingual" not in analyzer.analyze(text=text).bundles


def test_a_post_in_another_language_is_judged_in_it(analyzer):
    assert analyzer.analyze(text="good morning everyone", post=SEXIST["de"]).misogyny.present


@pytest.mark.parametrize(
    "text", ["mujer a la cocina", "eres una puta", "halt die Fresse, Schlampe"]
)
def test_a_few_words_of_abuse_are_enough(analyzer, text):
    assert analyzer.analyze(text=text).flagged


def test_why_names_the_foreign_word_that_matters(analyzer):
    why = explain(analyzer, analyzer.analyze(text=SEXIST["fr"]), "misogyny")
    assert max(why.words, key=lambda word: word[1])[0] in ("femmes", "bêtes")


def test_a_paper_s_method_is_unsure_of_another_language(analyzer):
    assert ENGLISH_METHOD in analyzer.using(method="cnn-bilstm").analyze(text=SEXIST["es"]).notes


def test_offline_it_says_what_to_pull_and_uses_it_once_it_is_there(request):
    pulled = Store().get("multilingual").folder
    home, offline = request.getfixturevalue("own_home"), Analyzer(device="cpu", offline=True)
    assert offline.analyze(text="good morning").notes == ()
    result = offline.analyze(text=SEXIST["es"])
    assert (result.language, result.notes) == ("es", (NO_MULTILINGUAL,))
    assert result.misogyny.unsure
    (home / "bundles/multilingual").symlink_to(pulled)
    assert offline.analyze(text=SEXIST["es"]).notes == ()


@pytest.mark.parametrize("name", ["out.csv", "out.db"])
def test_a_rerun_after_the_pull_judges_what_lacked_the_bundle(request, cli, folder, tmp_path, name):
    pulled, home = Store().get("multilingual").folder, request.getfixturevalue("own_home")
    output = tmp_path / name
    run = ("analyze", folder / "cat.jpg", "--text", SEXIST["es"], "--offline", "-o", output)
    cli(*run)
    assert NO_MULTILINGUAL in cli("search", output)[1]
    (home / "bundles/multilingual").symlink_to(pulled)
    cli(*run)
    (row,) = map(json.loads, cli("search", output, "--format", "jsonl")[1].splitlines())
    assert NO_MULTILINGUAL not in row["notes"]
    assert "multilingual" in row["bundles"]


def test_a_run_with_another_language_resumes(cli, folder, tmp_path):
    run = ("analyze", folder / "cat.jpg", "--text", SEXIST["es"], "-o", tmp_path / "out.jsonl")
    assert [cli(*run)[0], cli(*run)[0]] == [0, 0]
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize("text", ["good morning", "lol ok", "Lionel Messi when he sees the ball"])
def test_english_is_named_and_gets_no_note(analyzer, text):
    result = analyzer.analyze(text=text)
    assert (result.language, result.notes) == ("en", ())


def test_a_caption_without_words_has_no_language(analyzer):
    assert analyzer.analyze(text="2024 !!!").language is None


def test_other_scripts_are_kept_from_the_english_encoder():
    assert in_latin_script("café and чай, 茶 too") == "café and , too"
    assert in_latin_script("доброе утро!") == "..."
