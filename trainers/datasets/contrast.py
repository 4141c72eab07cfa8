"""Our own contrast sentences, made from the patterns in `data/contrast.toml`."""

import random
import re
import tomllib

from memeapp.schema.tasks import MISOGYNY_TYPES
from trainers.datasets import OWN_DATA
from trainers.datasets.examples import Example

_SPELLINGS = str.maketrans("aeios", "4310$")


def contrast_sentences(per_pattern: int = 14) -> list[Example]:
    book = tomllib.loads((OWN_DATA / "contrast.toml").read_text(encoding="utf-8"))
    kinds = book["hateful"] | book["harmless"]
    rng = random.Random(0)

    def fill(pattern: str, split: str) -> str:
        def choose(slot: re.Match[str]) -> str:
            if slot[1] in book["slots"]:
                return rng.choice(book["slots"][slot[1]])
            quoted = [text for index, text in enumerate(kinds[slot[1]]) if _split(index) == split]
            return fill(rng.choice(quoted), split)

        return re.sub(r"\{(\w+)\}", choose, pattern)

    examples = {}
    for kind, patterns in kinds.items():
        hateful = kind in book["hateful"]
        for index, pattern in enumerate(patterns):
            for _ in range(per_pattern):
                text = fill(pattern, _split(index))
                examples[text] = Example(
                    kind, _split(index), text, _labels(kind, hateful), least_levels=True
                )
    return list(examples.values())


def misspell(text: str, rng: random.Random) -> str:
    """Disguise one long word in a way that people use to slip past filters."""
    words = text.split()
    long = [index for index, word in enumerate(words) if len(word) > 3]
    if not long:
        return text
    index = rng.choice(long)
    word = words[index]
    at = rng.randrange(1, len(word) - 2)
    words[index] = rng.choice(
        [
            word.translate(_SPELLINGS),
            re.sub("[aeio]", lambda vowel: vowel[0].translate(_SPELLINGS), word, count=1),
            " ".join(word),
            word[:at] + word[at + 1 :],
            word[:at] + "*" + word[at + 1 :],
            word[:at] + word[at + 1] + word[at] + word[at + 2 :],
        ]
    )
    return " ".join(words)


def _split(index: int) -> str:
    return "validation" if index % 10 == 7 else "train"


def _labels(kind: str, hateful: bool) -> dict[str, int]:
    labels = {"misogyny": int(hateful), "hate": 0}
    if hateful:
        labels |= {"offence": 3 if kind == "violence" else 2, "sentiment": 0, "motivation": 0}
    if kind in MISOGYNY_TYPES:
        labels |= {name: int(name == kind) for name in MISOGYNY_TYPES}
    if kind in ("neutral", "kind"):
        labels |= {"offence": 0, "sarcasm": 0, "sentiment": 1 if kind == "neutral" else 2}
    return labels
