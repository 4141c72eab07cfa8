"""English word counts, from the training texts."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from trainers.datasets import abuse, texts
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import imgflip, labelled_memes


def word_counts(data: Path) -> dict[str, int]:
    """From texts that people typed, and so without the OCR's own mistakes."""
    memes = [meme for meme in labelled_memes(data) if meme.source in ("met-meme", "memotion")]
    # Abuse has to be in it too, or a blurred slur would be mended into a harmless word.
    examples = in_split(memes + imgflip(data) + texts.edos(data) + abuse.dynahate(data), "train")
    counts = _counted(
        examples + texts.goemotions(data) + texts.hahackathon(data) + texts.tweeteval(data)
    )
    return {word: count for word, count in sorted(counts.items()) if count >= 3}


def rudest_first(examples: Sequence[Example]) -> dict[str, int]:
    """Word counts for `Unmasker`: people star out the rude word that fits, not the common one."""
    counts = _counted(examples)
    rude = _counted([e for e in examples if e.labels.get("offence") or e.labels.get("misogyny")])
    words = sorted(word for word, count in counts.items() if count >= 3 and "'" not in word)
    words.sort(key=lambda word: -rude[word] / (counts[word] + 50))
    return {word: counts[word] for word in words}


def _counted(examples: Sequence[Example]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for example in examples:
        prose = re.sub(r"[#@]\S+|\S+\.\w\S*", " ", example.text.lower().replace("’", "'"))
        counts.update(re.findall(r"(?<![\w'])[a-z]+(?:'[a-z]+)?(?!\w)", prose))
    return counts
