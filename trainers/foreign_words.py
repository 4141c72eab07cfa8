"""`python -m trainers.foreign_words`: lists the words that mark a caption as not English, and
counts those by which the OCR spaces such a caption.

They come from our own parallel lines. Run it after changing those.
"""

import json
from collections import Counter

from memeapp.encoders.disguises import Unmasker
from memeapp.encoders.language import WORDS
from memeapp.encoders.languages import FOREIGN_WORDS, prose_words
from memeapp.ocr.lexicon import key
from memeapp.ocr.spacing import FOREIGN_COUNTS, LATIN_WORD
from memeapp.store.store import recipe
from trainers.datasets.examples import in_split
from trainers.datasets.written import LANGUAGES, parallel_lines

_LONG = 4  # letters
_LEAST_LINES, _LEAST_IF_SHORT = 2, 20
_STRAY = 3  # a count; English captions hold a stray foreign word now and then
_LEAST_IF_RUDE, _MOSTLY = 5, 0.5


def foreign_words() -> dict[str, list[str]]:
    """The rude ones stand mostly in offensive lines."""
    english = recipe("language")
    assert english
    counts = json.loads(english.file(WORDS).read_bytes())
    plain = Unmasker(counts).plain
    anywhere, in_offence, in_english = Counter[str](), Counter[str](), set()
    for line in in_split(parallel_lines(), "train"):
        words = set(prose_words(plain(line.text)))
        if line.language == "en":
            in_english |= words
        else:
            anywhere.update(words)
            in_offence.update(words if line.labels["offence"] else ())
    own = {
        word: lines
        for word, lines in sorted(anywhere.items())
        if word not in in_english and lines > counts.get(word, 0)
    }
    short = [w for w, lines in own.items() if 1 < len(w) < _LONG and lines >= _LEAST_IF_SHORT]
    long = [w for w, lines in own.items() if len(w) >= _LONG and lines >= _LEAST_LINES]
    rude = [
        word
        for word in long
        if counts.get(word, 0) <= _STRAY
        and in_offence[word] >= max(_LEAST_IF_RUDE, _MOSTLY * own[word])
    ]
    return {"short": short, "long": long, "rude": rude}


def foreign_counts() -> dict[str, dict[str, int]]:
    files = ("parallel.csv", "translated.csv", "short.csv")
    lines = (line for file in files for line in in_split(parallel_lines(file), "train"))
    counts = {language: Counter[str]() for language in LANGUAGES}
    for line in lines:
        if line.language in counts:
            counts[line.language].update(map(key, LATIN_WORD.findall(line.text)))
    return {language: dict(sorted(words.items())) for language, words in counts.items()}


if __name__ == "__main__":
    FOREIGN_WORDS.write_text(json.dumps(foreign_words(), ensure_ascii=False) + "\n", "utf-8")
    counted = json.dumps(foreign_counts(), ensure_ascii=False, separators=(",", ":"))
    FOREIGN_COUNTS.write_text(counted + "\n", "utf-8")
