from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import MemeappError
from memeapp.collection.queries import Query
from memeapp.collection.themes import cluster, telling_words, words_of
from memeapp.schema.features import BundleId, Features
from tests.collection.made_up import ENCODER, repost, result, vector

TOPICS = {"cats": 30, "exam": 20, "гроза": 10}


def topical(number, topic):
    features = Features({ENCODER: vector(1000 + list(TOPICS).index(topic)) + 0.4 * vector(number)})
    made = result(f"{topic}{number}.png", f"when the lovely {topic} 2020 word{number}")
    return replace(made, features=features)


@pytest.fixture
def topics(collection):
    names = [topic for topic, count in reversed(TOPICS.items()) for _ in range(count)]
    other = result("other.png", seed=1, encoder=BundleId("vision", "8.0.0"))
    collection.add([*(topical(*each) for each in enumerate(names)), other, result("table.png")])
    return collection


def test_themes_are_named_counted_filtered_and_exported(topics):
    themes = topics.find_themes(3)
    assert [(theme.name, theme.size) for theme in themes] == list(TOPICS.items())
    for theme in themes:
        found = topics.find(Query(theme=theme.number)).ids
        assert set(theme.examples) < set(found.tolist())
        assert all(meme.result.source.startswith(theme.name) for meme in topics.memes.each(found))
    counts = topics.to_pandas().theme_id.fillna(0).value_counts().to_dict()
    assert counts == {1: 30, 2: 20, 3: 10, 0: 2}
    assert [theme.size for theme in topics.find_themes(2)] in ([50, 10], [40, 20], [30, 30])


def test_reposts_count_but_are_not_shown_twice(topics):
    for meme in range(2, 10):
        repost(topics, meme, 1)
    smallest = topics.find_themes(3)[-1]
    assert (smallest.size, sorted(smallest.examples)) == (10, [1, 10])


def test_the_command_lists_them_and_says_what_it_left_out(topics, cli):
    status, out, err = cli("themes", topics.database.path, "--count", 3)
    assert (status, out.splitlines()[1].split(), "Left out: 2" in err) == (
        0,
        ["1", "30", "cats"],
        True,
    )
    assert cli("themes", topics.database.path, "--count", 1)[0] == 2


def test_too_little_to_group(collection):
    with pytest.raises(MemeappError, match="no picture vectors"):
        collection.find_themes()
    collection.add([result("a.png", seed=1)])
    assert [(theme.name, theme.size) for theme in collection.find_themes(5)] == [("theme 1", 1)]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(2, 8))
def test_there_are_as_many_centres_as_were_asked_for_or_as_differ(seeds, count):
    assert len(cluster(np.array(list(map(vector, seeds))), count)) == min(count, len(set(seeds)))


def test_a_word_and_its_plural_name_a_theme_once():
    texts = ["cat cats milk"] * 4 + ["cat"] + ["milk dog"] * 5
    assert telling_words(list(map(words_of, texts)), np.repeat([0, 1], 5)) == {
        0: ["cat"],
        1: ["dog"],
    }
