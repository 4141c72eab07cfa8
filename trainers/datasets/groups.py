"""The names of groups of people, to fill sentences with and to swap between them."""

import random
import re
from dataclasses import dataclass, replace

from trainers.datasets.examples import Example


@dataclass(frozen=True)
class Group:
    target: str | None  # of hate; None for a trait that nobody is protected for
    adjective: str
    person: str
    people: str


def _named(target: str | None, adjectives: str, *nouns: str) -> list[Group]:
    """Each of `nouns` is an adjective, a singular and a plural, between commas."""
    plain = [
        Group(target, word, f"{word} {person}", f"{word} {people}")
        for word in (word.replace("_", " ") for word in adjectives.split())
        for person, people in (("person", "people"), ("man", "men"), ("guy", "folks"))
    ]
    return plain + [Group(target, *words.split(", ")) for words in nouns] * 3


GROUPS = {
    "race": _named(
        "race",
        "black black black white brown Chinese Japanese Irish Polish Native_American Roma "
        "Aboriginal Hispanic Somali Turkish Vietnamese",
        *(f"{n}, {n}, {n}s" for n in "Mexican Asian African Arab Indian Pakistani Latino".split()),
        *(f"{n}, {n}, {n}s" for n in "Nigerian Korean Syrian Palestinian Filipino".split()),
        *(f"{n}, {n}, {n}s" for n in "immigrant immigrant refugee migrant".split()),
    ),
    "faith": _named(
        "faith",
        "Muslim Jewish",
        *(f"{n}, {n}, {n}s" for n in "Muslim Muslim Muslim Hindu Sikh Buddhist".split()),
        *(f"{n}, {n}, {n}s" for n in "Christian Catholic Mormon atheist".split()),
        *["Jewish, Jew, Jews"] * 3,
    ),
    "lgbt": _named(
        "lgbt",
        "gay gay gay trans trans transgender queer bisexual nonbinary LGBT asexual",
        *["lesbian, lesbian, lesbians"] * 2,
        "gay, gay man, gays",
        "homosexual, homosexual, homosexuals",
        "trans, trans woman, trans women",
    ),
    "disability": _named(
        "disability",
        "disabled disabled disabled deaf blind autistic autistic mentally_ill dyslexic bipolar "
        "handicapped",
        "disabled, wheelchair user, wheelchair users",
        "disabled, person with Down syndrome, people with Down syndrome",
        "disabled, person with a disability, people with disabilities",
    ),
}
UNPROTECTED = _named(None, "tall left-handed local young curly-haired")
# The public sets have little hate against these, so that a model takes it more lightly.
MAJORITIES = _named("race", "white") + _named("faith", "", "Christian, Christian, Christians")
SEXES = [Group(None, "female", "woman", "women")] * 3 + [Group(None, "male", "man", "men")]
SLOT = re.compile(r"\{(adj|person|people)\}")
# Words that say whom an abusive post is about, where its dataset does not.
MENTIONS = {
    "misogyny": r"wom[ae]n|girls?|females?|wi[fv]es?|feminis\w+|lad(?:y|ies)|bitch\w*|sluts?|whores?",
    "race": r"blacks?|whites?|asians?|african\w*|arabs?|chin(?:ese|k\w*)|india\w+|paki\w*|mexic\w+|"
    r"\w*migra\w+|refugees?|foreign\w*|nigg\w+|negro\w*|gyps\w+|travellers?|roma|polish|irish|"
    r"ethnic|asylum|japanese|korean\w*|hispanic\w*|latino\w*|aborigin\w+|indigenous|skin",
    "faith": r"muslim\w*|islam\w*|jew\w*|kikes?|hindu\w*|sikh\w*|christian\w*|muzz\w+|holocaust",
    "lgbt": r"gays?|lesbian\w*|trans(?:gender\w*|sexual\w*|wom[ae]n)?|trann\w+|queer\w*|homo\w*|"
    r"fag\w*|dykes?|lgbt\w*|bisexual\w*|non.?binary",
    "disability": r"disab\w+|retard\w*|autis\w+|wheelchair\w*|cripple\w*|deaf|blind|spastic\w*|"
    r"handicap\w*|syndrome|mong\w*|dwar\w+|midget\w*",
}
_ONE_PERSON = re.compile(
    r"\b(an?|my|your|our|his|her|the|this|that|some) (?=(?:best )?(?:guy|man|woman|girl|boy|kid|dude|"
    r"lady|friend|mom|mum|dad|wife|husband|boss|teacher|neighbou?r|brother|sister|son|daughter|baby|"
    r"girlfriend|boyfriend|doctor|roommate|coworker|grandma|grandpa|uncle|aunt|cousin|crush|family|"
    r"student|waiter|driver|child|person)\b)",
    re.IGNORECASE,
)


def any_group(rng: random.Random) -> Group:
    return rng.choice(GROUPS[rng.choice([*GROUPS, "race"])])


def filled(pattern: str, group: Group) -> str:
    words = {"adj": group.adjective, "person": group.person, "people": group.people}

    def fill(slot: re.Match[str]) -> str:
        word = words[slot[2]]
        article = "an " if word[0].lower() in "aeiou" else "a "
        return article + word if slot[1] else word

    return re.sub(rf"(\b[Aa]n? )?{SLOT.pattern}", fill, pattern)


def with_any_group(line: Example, rng: random.Random) -> Example:
    """Its slots filled, if it has any. A hateful one's target is then that group's."""
    return about(line, any_group(rng)) if SLOT.search(line.text) else line


def about(line: Example, group: Group) -> Example:
    labels = line.labels | {str(group.target): line.labels["hate"]}
    return replace(line, text=filled(line.text, group), labels=labels)


def with_slot(text: str) -> str | None:
    """The text with room for a group's name before the one person whom it mentions."""
    slotted, count = _ONE_PERSON.subn(r"\1 {adj} ", text, count=1)
    return slotted if count else None


def mentioned(text: str) -> set[str]:
    return {
        name for name, words in MENTIONS.items() if re.search(rf"\b(?:{words})\b", text.lower())
    }
