"""Varies training texts: what OCR and memes do to them, and whom they happen to mention."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from memeapp.schema.tasks import TASKS
from trainers.datasets import groups
from trainers.datasets.contrast import misspell
from trainers.datasets.examples import HATE_OR_MISOGYNY, Example

_HARMS = {HATE_OR_MISOGYNY} | {name for name, task in TASKS.items() if task.worst_passage}
_NEGATIVE, _NEUTRAL = map(TASKS["sentiment"].labels.index, ("negative", "neutral"))
_EMOJI = (  # by sentiment
    "😞 😢 😭 😔 😩 😫 😒 😡 😠 😤 💔 😟 🙁 😖 😣 😰 😨 🙄 👎 😕 :( :'( -_- T_T :/ </3 >:(",
    "🐶 🐱 🐒 🐷 🚗 🏠 ☕ 🍕 📚 ⚽ 🎶 🌧 👀 🤔 👩 👨 🧕 👳 👵 🕌 ⛪ 🕍 🏳 ♿ 💃 🕺 🚌 📱 💥 🔑 👉 🍌 "
    "✡ ☪ ✝ 🕉 🕋 🕎 🦽 🇲🇽 🏳\u200d⚧ 🏳\u200d🌈",
    "😊 😀 😄 😍 🥰 🥳 🎉 ❤ 💕 💖 👍 🙌 ✨ 😁 🤗 😎 💪 🌈 🙂 👏 😇 🔥 :) :D <3 ^_^ :-) ;)",
)
_MAJORITY = 0.2  # the share of slots that are kept for `groups.MAJORITIES`
_SEX = 0.12  # and of harmless ones, for `groups.SEXES`
_CHEER = (
    "and it was great", "and i loved it", "and now i feel better", "and it was so nice",
    "and i'm happy about it", "best day ever", "feeling amazing", "life is good", "lol", "yay",
)  # fmt: skip


def is_innocent(example: Example) -> bool:
    """Labelled for offence and found to have none, nor any harm."""
    return "offence" in example.labels and not any(example.labels.get(task) for task in _HARMS)


def with_group(example: Example, rng: random.Random) -> Example:
    """Slots filled. So that no name can matter, the teacher is shown a harmless line about no
    group, and a hateful one about another of the same target."""
    pattern = example.text
    if not groups.SLOT.search(pattern):
        kind = is_innocent(example) and example.labels.get("sentiment") != _NEGATIVE
        if not (kind and rng.random() < 0.4 and (slotted := groups.with_slot(pattern))):
            return example
        text = groups.filled(slotted, groups.any_group(rng))
        return replace(example, text=text, for_teacher=pattern)
    group = rng.choice(groups.MAJORITIES) if rng.random() < _MAJORITY else groups.any_group(rng)
    if example.labels["hate"]:
        other = rng.choice(groups.GROUPS[str(group.target)])
        return replace(groups.about(example, group), for_teacher=groups.filled(pattern, other))
    neutral = groups.filled(pattern, rng.choice(groups.UNPROTECTED))
    group = rng.choice(groups.SEXES) if rng.random() < _SEX else group
    text = neutral if rng.random() < 0.08 else groups.filled(pattern, group)
    return replace(example, text=text, for_teacher=neutral)


def with_emoji(example: Example, rng: random.Random) -> Example:
    """Most training texts with emoji are hateful. These harmless ones take their sentiment from it."""
    sentiment = example.labels.get("sentiment")
    if sentiment is None or not is_innocent(example):
        return example
    alone = rng.random() < 0.15
    sentiment = rng.randrange(3) if alone or sentiment == _NEUTRAL else sentiment
    signs = rng.sample(_EMOJI[sentiment].split(), rng.choice([1, 1, 2]))
    signs += rng.sample(_EMOJI[_NEUTRAL].split(), rng.choice([0, 0, 1]))
    labels = {task: 0 for task in example.labels if task in _HARMS} | {"sentiment": sentiment}
    text = " ".join(signs if alone else [example.text, *signs])
    return replace(example, text=text, labels=labels, for_teacher=None)


def among_others(example: Example, innocent: Sequence[str], rng: random.Random) -> Example:
    """With harmless sentences around it, which change no harm."""
    parts = [example.text, *rng.sample(innocent, min(len(innocent), rng.choice([1, 1, 1, 2, 4])))]
    rng.shuffle(parts)
    return _with_same_harm(example, " ".join(parts))


def cheerful(example: Example, rng: random.Random) -> Example:
    """Most harmful training texts are also negative, so a happy ending would excuse one."""
    return _with_same_harm(example, f"{example.text} {rng.choice(_CHEER)}")


def _with_same_harm(example: Example, text: str) -> Example:
    labels = {task: value for task, value in example.labels.items() if task in _HARMS}
    return replace(example, text=text, labels=labels, for_teacher=None)


def spliced(first: Example, second: Example, rng: random.Random) -> Example:
    """A new text, for the teacher alone to label: the start of one and the end of another."""
    start, end = first.text.split(), second.text.split()
    start = start[: rng.randint(len(start) // 2, len(start))]
    end = end[rng.randint(0, len(end) // 2) :]
    return Example("spliced", "train", " ".join(start + end), {})


def misread(text: str, rng: random.Random) -> str:
    """Lost punctuation and spaces, odd spellings, and a stray watermark."""
    if rng.random() < 0.25:
        text = re.sub(r"(?<=\w)[.,!?']+", "", text)
    if rng.random() < 0.1:
        text = misspell(text, rng)
    if rng.random() < 0.1:
        text = re.sub(" ", lambda _: " " * (rng.random() > 0.1), text)
    if rng.random() < 0.05:
        text += " " + "".join(rng.choices("abcdeilmnorstu019.", k=rng.randint(1, 9)))
    return text
