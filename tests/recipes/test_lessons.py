"""What the text encoders are shown."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from trainers.datasets import relabelled
from trainers.datasets.examples import Example
from trainers.datasets.groups import GROUPS
from trainers.training.text_batches import WINDOW, TextPlan, batches_of
from trainers.training.text_variants import cheerful, with_group


@given(st.lists(st.integers(0, 400), min_size=1, max_size=200), st.integers(1, 40))
def test_a_pass_shows_each_text_once_and_fewer_long_ones_at_a_time(lengths, size):
    examples = [
        Example(str(n), "train", "x" * length, {}, "picture") for n, length in enumerate(lengths)
    ]
    plan = TextPlan("", "", 1, passes=1, rate=1.0, batch=size)
    batches = batches_of(plan, [(examples, 1)], lambda texts: list(map(len, texts)))
    assert sorted(int(e.source) for batch in batches for e in batch) == list(range(len(lengths)))
    for batch in batches:
        longest = min(WINDOW, max(len(example.text) for example in batch))
        assert 0 < len(batch) <= size
        assert (len(batch) - 1) * longest <= size * WINDOW / 2


@given(st.randoms(use_true_random=False), st.integers(0, 1))
def test_a_cheerful_ending_keeps_the_harm_and_drops_the_sentiment(rng, harm):
    line = Example("toy", "train", "a line", {"self_harm": harm, "sentiment": 0})
    varied = cheerful(line, rng)
    assert varied.text.startswith("a line ")
    assert varied.labels == {"self_harm": harm}


def test_our_labels_fill_in_a_post_s_and_leave_those_of_people(tmp_path, monkeypatch):
    row = {"key": relabelled.key_of("a post"), "misogyny": 0, "violent": 1}
    pd.DataFrame([row]).to_csv(tmp_path / "posts.csv", index=False)
    monkeypatch.setattr(relabelled, "OWN_DATA", tmp_path)
    posts = [Example("set", "train", text, {"misogyny": 1}) for text in ("another", "a post")]
    (post,) = relabelled.relabelled(posts)
    assert (post.text, post.labels) == ("a post", {"misogyny": 1, "violent": 1})


@given(st.randoms(use_true_random=False))
def test_a_hateful_line_s_twin_is_about_a_group_of_the_same_target(rng):
    varied = with_group(Example("toy", "train", "{people}", {"hate": 1}), rng)
    (target,) = varied.labels.keys() - {"hate"}
    assert {varied.text, varied.for_teacher} <= {group.people for group in GROUPS[target]}
