"""How well a caption was read, ignoring case and punctuation."""

import re
from collections import Counter


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))


def word_f1(found: str, truth: str) -> float:
    ours, theirs = Counter(words(found)), Counter(words(truth))
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def exact(found: str, truth: str) -> float:
    return float(words(found) == words(truth))
