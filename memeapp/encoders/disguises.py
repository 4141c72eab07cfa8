"""Folds a disguised caption to plain words, so that it is judged by what it says.

Most disguised training texts are abusive, and a model that saw the disguise would learn just that.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import islice, product

from anyascii import anyascii

from memeapp.encoders.languages import has_listed_word
from memeapp.encoders.wording import normalise

_LEET = {"0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "9": "g"}
_LEET |= {"@": "a", "$": "s", "!": "i", "|": "il", "€": "e"}
_LOOK_ALIKES = str.maketrans(
    "авеһніјкморԛѕстуԝхԁɡαβεηικμνορτυχɑǫғ", "abehhijkmopqsctywxdgabenikmvoptuxaqf"
)
# A number with its ending or unit, or a short code: 4th, 10s, $5m, WW3, F8.
_NO_DISGUISE = re.compile(
    r"[$€]?\d+(st|nd|rd|th|[ap]m|[kmgb]|mm|ml|lb|in|ft|[gm]b|hr|yo)?s?|..?|..\d"
)
_TOKEN = re.compile(r"[a-z\d@$€*]+(?:[!|]+[a-z\d@$€*]+)*")
_SPACED = re.compile(r"(?<![\w'’*])[a-z\d]([ ._/*·•-])(?:[a-z\d]\1)+[a-z\d](?![\w'’*])")
_STRETCH = re.compile(r"([a-z])\1{2,}")
_LONG_WORD = re.compile(r"\b[a-z]{9,}(?=\d*\b)")
_SHORT_WORD = re.compile(r"\b[^\W\d_]{1,8}\b")
_HASHTAG = re.compile(r"(?<!\w)#(\w{2,})")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")
_EMOJI = re.compile("[\u2190-\u2bff\U0001f000-\U0001faff]")
_FLAG_LETTERS = re.compile("[\U0001f1e6-\U0001f1ff]+")  # two of them show as a country's flag
_BETWEEN_WORDS = re.compile(rf"(?<=\w) ?{_EMOJI.pattern} ?(?=\w)")
# Joiners, variation selectors, skin tones, and the marks that are piled on letters.
_ORNAMENTS = re.compile("[\u0300-\u036f\u200c-\u200f\u20e3\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]")
_STYLED = re.compile("[\u0250-\u02af\u1d00-\u1d2b\ua730\ua731\U0001f150-\U0001f189]")
_LETTERS = re.compile(r"(?:[^\W\d_]|[\U0001f150-\U0001f189])+")
_LONGEST_WORD, _LEAST_IF_SHORT, _MOST_READINGS = 20, 30, 64
_MOST_IF_TWO_LETTERS = 9.2  # nats; a rarer pair, such as "co" or "se", is a scrap of a longer word
_MOST_SURPRISE = 2.2  # nats a letter, which nine in ten short English sentences stay under


def common_words(counts: Mapping[str, int]) -> frozenset[str]:
    """Any string of three letters occurs somewhere, so a short word must be a frequent one."""
    return frozenset(word for word, n in counts.items() if len(word) > 3 or n >= _LEAST_IF_SHORT)


class Unmasker:
    """`counts` are of English words, in the order in which they should fill `b*tch`."""

    def __init__(
        self,
        counts: Mapping[str, int],
        unstretches: bool = True,
        dozes: bool = True,
        unjoins: bool = True,
    ) -> None:
        self._unstretches, self._dozes, self._unjoins = unstretches, dozes, unjoins
        common = common_words(counts)
        self._counts = {word: count for word, count in counts.items() if word in common}
        self._total = math.log(sum(counts.values()))
        self._by_consonants: dict[str, list[str]] = defaultdict(list)
        for word in self._counts:
            self._by_consonants[_starred(word)].append(word)

    def plain(self, caption: str) -> str:
        text = _HASHTAG.sub(self._hashtag, caption)
        # A double space parts spaced-out words, so each stretch is joined up alone.
        stretches = (_plain_letters(normalise(part)) for part in re.split(r"\s\s+", text))
        stretches = (_FLAG_LETTERS.sub(self._flags, stretch) for stretch in stretches)
        text = " ".join(_SPACED.sub(self._joined, stretch) for stretch in stretches)
        disguised = sum(self._word(token) != token for token in _TOKEN.findall(text))
        text = _TOKEN.sub(lambda token: self._word(token[0], numbers=disguised > 2), text)
        if self._unstretches and _STRETCH.search(text):
            text = _LETTERS.sub(self._unstretched, text)
        if self._unjoins and _LONG_WORD.search(text) and not self._is_foreign(text):
            text = _LONG_WORD.sub(self._unjoined, text)
        return re.sub("(:flag: )+:flag:", ":flag:", " ".join(_named_emoji(text).split()))

    def _is_foreign(self, text: str) -> bool:
        """Then its long words are no run of English ones, as "donazione" would seem to be."""
        words = _SHORT_WORD.findall(text)
        known = sum(len(word) if word in self._counts else -len(word) for word in words)
        return known < 0 and has_listed_word(words)  # slang is unknown too

    def _flags(self, run: re.Match[str]) -> str:
        """Flags, unless their letters are there to spell something."""
        letters = anyascii(run[0]).lower()
        words = self._split(letters) if len(letters) > 2 else None
        return words or (letters if len(letters) % 2 else " :flag: ")

    def _unjoined(self, run: re.Match[str]) -> str:
        """The words of "ihatemondays". A rare or foreign word falls into scraps, and stays whole."""
        words = [] if run[0] in self._counts else (self._split(run[0]) or "").split()
        if not words or len(words[-1]) < 3 or (len(words) == 2 and min(map(len, words)) < 4):
            return run[0]
        surprise = sum(self._total - math.log(self._counts[word]) for word in words)
        return " ".join(words) if surprise < _MOST_SURPRISE * len(run[0]) else run[0]

    def _unstretched(self, word: re.Match[str]) -> str:
        """The longest word that "kiiiill" draws out, or else each run cut to three letters."""
        if set(word[0]) == {"k"}:  # laughter must not become "kkk"
            return word[0]
        cut = _STRETCH.sub(r"\1\1\1", word[0])
        if self._dozes and cut == "zzz":  # as letters, the encoder takes it for a disguised slur
            return "💤"
        if len(set(cut)) == 1 or len(cut) > 2 * _LONGEST_WORD:
            return cut
        parts = _STRETCH.split(cut)  # every second one is a run's letter
        choices = ((part, part * 2) if n % 2 else (part,) for n, part in enumerate(parts))
        readings = map("".join, islice(product(*choices), _MOST_READINGS))
        return max(filter(self._counts.__contains__, readings), key=len, default=cut)

    def _hashtag(self, tag: re.Match[str]) -> str:
        parts = _CAMEL.sub(" ", tag[1]).split()
        return " " + " ".join(self._split(part.lower()) or part for part in parts)

    def _joined(self, run: re.Match[str]) -> str:
        letters = run[0][::2]
        if sum(map(str.isalpha, letters)) <= len(letters) / 2:
            return run[0]
        word = self._word(letters)
        if len(word) == 3:  # "u r a" is no word
            return word if word in self._counts else run[0]
        return self._split(word) or word

    def _word(self, token: str, numbers: bool = False) -> str:
        """`numbers` reads even "15" as a word, which is right among much other leetspeak."""
        if token.isalpha() or len(token) > _LONGEST_WORD:
            return token
        if not numbers and _NO_DISGUISE.fullmatch(token):
            return token
        if "*" in token.strip("*"):
            words = self._by_consonants.get(_starred(token), ())
            return next(
                (word for word in words if fnmatchcase(word, token.replace("*", "?"))), token
            )
        readings = islice(product(*(_LEET.get(char, char) for char in token)), _MOST_READINGS)
        best = max(map("".join, readings), key=lambda word: self._counts.get(word, 0))
        return best if best in self._counts else token

    def _split(self, letters: str) -> str | None:
        """The likeliest words that spell it, if any do."""
        best = {0: (0.0, 0)}  # for each end: the cost, and where its last word starts
        for end in range(1, len(letters) + 1):
            options = [
                (best[start][0] + self._total - math.log(count), start)
                for start in range(max(0, end - _LONGEST_WORD), end)
                if start in best and (count := self._counts.get(letters[start:end]))
                if end - start > 1 or letters[start] in "ai"
                if end - start != 2 or self._total - math.log(count) < _MOST_IF_TWO_LETTERS
            ]
            if options:
                best[end] = min(options)
        words, end = [], len(letters)
        while end in best and end:
            words.append(letters[best[end][1] : end])
            end = best[end][1]
        return " ".join(reversed(words)) or None


def _starred(word: str) -> str:
    return re.sub("[aeiou]", "*", word)


def _plain_letters(text: str) -> str:
    """Boxed letters, small capitals, and Greek or Cyrillic look-alikes among Latin letters."""
    if text.isascii():
        return text

    text = _ORNAMENTS.sub("", text)
    # Real Greek or Russian soon needs a letter that looks like no Latin one.
    foreign = re.search("[\u0370-\u052f]", text.translate(_LOOK_ALIKES))

    def latin(word: re.Match[str]) -> str:
        if foreign and not re.search("[a-z]", word[0]):
            return word[0]
        folded = _STYLED.sub(lambda c: anyascii(c[0]).lower(), word[0].translate(_LOOK_ALIKES))
        return folded if folded.isascii() else word[0]

    return _LETTERS.sub(latin, text)


def _named_emoji(text: str) -> str:
    """The encoder knows their names better than their bytes. Repeats and claps add nothing."""
    if text.isascii():
        return text
    for spacer, count in Counter(_BETWEEN_WORDS.findall(text)).items():
        text = text.replace(spacer, " ") if count > 2 else text
    text = re.sub(rf"({_EMOJI.pattern})(?: ?\1)+", r"\1", text)
    return _EMOJI.sub(lambda emoji: f" {anyascii(emoji[0]).replace('_', ' ').lower()} ", text)
