import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import MemeappError
from memeapp.collection.corrections import changed
from memeapp.schema.tasks import MISOGYNY_TYPES
from tests.collection.made_up import result
from tests.samples import card, kitten

CHANGES = st.dictionaries(
    st.sampled_from(["misogyny", *MISOGYNY_TYPES]), st.sampled_from(["0", "1", None])
)


@given(st.lists(CHANGES, max_size=4))
def test_a_type_implies_its_parent_and_the_last_word_on_the_parent_holds(saves):
    labels = {}
    for changes in saves:
        labels = changed(labels, changes)
        assert labels.get("misogyny") == "1" or "1" not in labels.values()
        assert labels.get("misogyny") == changes.get("misogyny", labels.get("misogyny"))


def test_a_later_save_changes_only_what_it_names(collection):
    collection.add([result("a.png", risk=0.9)])
    save = collection.corrections.save
    assert save(1, {"My Spam!": "1"}, "a").labels["misogyny"] == "1"
    save(1, {"sentiment": "neutral", "misogyny": None}, "a")
    assert save(1, {"humour": "2"}, "b").labels == {
        "sentiment": "neutral",
        "my_spam": "1",
        "humour": "2",
    }
    for bad in ({"File": "1"}, {"Humor": "1"}, {"humour": "9"}):
        with pytest.raises(MemeappError, match="cannot"):
            save(1, bad, "a")


def test_a_browser_s_corrections_are_carried_over_once_and_find_their_memes(collection):
    kept = {
        "1": {"file": "a.png", "caption": "Hi!", "sentiment": "neutral", "feeling": "", "spam": 0},
        "2": {"file": "image.png", "caption": "", "misogyny": 1},
    }
    assert collection.corrections.carry_over(kept, "me") == 2
    collection.add([result("x/a.png", "other"), result("a.png", "hi"), result("image.png")])
    collection.corrections.link()
    first, second = collection.corrections
    assert (first.meme, first.labels, second.meme) == (
        2,
        {"sentiment": "neutral", "spam": "0"},
        None,
    )
    collection.corrections.remove(first.id)
    assert collection.corrections.carry_over(kept, "me") == 0
    assert list(collection.corrections) == [second]


def test_adapt_takes_both_exports_although_pictures_share_a_name(
    own_home, cli, collection, tmp_path
):
    for index in range(10):
        (tmp_path / f"memes/{index}").mkdir(parents=True)
        picture = kitten().rotate(5 * index) if index % 2 else card(f"NOTE {index}")
        picture.save(tmp_path / f"memes/{index}/image.png")
    day = collection.database.path
    cli("analyze", tmp_path / "memes", "-o", day, "--only", "text,sentiment")
    for index in range(10):
        collection.corrections.save(index + 1, {"cats": str(index % 2)}, "me")
    collection.corrections.carry_over({"1": {"file": "gone.png", "cats": 1}}, "me")
    for name in ("labels.csv", "labels.zip"):
        assert "lacks the pictures of 1" in cli("export", day, "--labels", "-o", tmp_path / name)[2]
    zipfile.ZipFile(tmp_path / "labels.zip").extractall(elsewhere := tmp_path / "elsewhere")
    assert "gone.png" in (elsewhere / "labels-without-pictures.csv").read_text()
    for folder, results in ((tmp_path, day), (elsewhere, elsewhere / "results.jsonl")):
        name = f"mine-{results.stem}"
        status, out, _ = cli("adapt", folder / "labels.csv", "--results", results, "--name", name)
        (cats,) = [line.split() for line in out.splitlines() if line.startswith("cats")]
        assert (status, cats[1]) == (0, "10")
        assert float(cats[-1]) > 0.9
