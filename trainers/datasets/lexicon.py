"""English word counts, from the training texts."""

import re
from collections import Counter
from pathlib import Path

from trainers.datasets import texts
from trainers.datasets.examples import in_split
from trainers.datasets.memes import labelled_memes


def word_counts(data: Path) -> dict[str, int]:
    examples = in_split(labelled_memes(data) + texts.edos(data), "train")
    examples += texts.goemotions(data) + texts.hahackathon(data)
    examples += texts.tweeteval(data, "offensive", "offence") + texts.tweeteval(
        data, "irony", "sarcasm"
    )
    counts: Counter[str] = Counter()
    for example in examples:
        prose = re.sub(r"[#@]\S+|\S+\.\w\S*", " ", example.text.lower().replace("’", "'"))
        counts.update(re.findall(r"(?<![\w'])[a-z]+(?:'[a-z]+)?(?!\w)", prose))
    return {word: count for word, count in sorted(counts.items()) if count >= 2}
