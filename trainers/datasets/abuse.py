"""Public sets of hateful and harmless posts, with their labels mapped onto our tasks."""

import re
from collections.abc import Set
from dataclasses import replace
from pathlib import Path

import pandas as pd

from memeapp.schema.tasks import TASKS
from trainers.datasets.examples import HATE_OR_MISOGYNY, SPLITS, Example, bare
from trainers.datasets.groups import mentioned

_TARGETS = [task.name for task in TASKS["hate"].children]
_NEITHER = {"hate": 0, "misogyny": 0, HATE_OR_MISOGYNY: 0}
_HATEMOJI_TARGETS = {
    "misogyny": r"(?<!gay)wom",
    "race": r"bla|asi|arab|immig|trav|ref|ethmin|hisp|race|african|ind|nat\.|asy|abo|for|mex|europe",
    "faith": r"mus|jew|sikh|hind",
    "lgbt": r"gay|lgbt|trans|bis",
    "disability": r"dis",
}


def dynahate(data: Path) -> list[Example]:
    """Our copy names no targets, so they are taken from the groups that a text mentions."""
    rows = pd.read_csv(data / "dynahate/dynahate.csv").itertuples()
    return [
        _post("dynahate", SPLITS[row.split], row.text, bool(row.label), mentioned(row.text))
        for row in rows
    ]


def hatexplain(data: Path) -> list[Example]:
    examples = []
    for row in pd.read_csv(data / "hatexplain/hatexplain.csv").itertuples():
        text = re.sub(r"<\w+>", "", row.comment)
        targets = {
            "misogyny": row.Gender == "Women",
            "race": row.Race != "No_race" or row.Miscellaneous == "Refugee",
            "faith": row.Religion != "Nonreligious",
            "lgbt": row.Sexual_Orientation == "Homosexual",
            "disability": row.Miscellaneous == "Disability",
        }
        named = {name for name, attacked in targets.items() if attacked} & mentioned(text)
        post = _post("hatexplain", "train", text, row.label == "hatespeech", named)
        # Its line between offensive and hateful is not ours: a slur alone is hate to us.
        examples.append(replace(post, labels={"offence": 1}) if row.label == "offensive" else post)
    return examples


def hatemoji(data: Path) -> list[Example]:
    return [
        _post(
            "hatemoji",
            "train",
            row.text,
            bool(row.label_gold),
            {
                name
                for name, codes in _HATEMOJI_TARGETS.items()
                if re.search(codes, str(row.target))
            },
        )
        for row in pd.read_csv(data / "hatemoji/train.csv").itertuples()
    ]


def other_languages(data: Path) -> list[Example]:
    """GAHD in German, ToLD-Br in Portuguese, and Ibrohim and Budi's tweets in Indonesian."""
    folder = data / "other-languages"
    examples = [
        replace(_post("gahd", SPLITS[row.split], row.text, bool(row.label), set()), language="de")
        for row in pd.read_csv(folder / "gahd.csv").dropna(subset="text").itertuples()
    ]
    for row in pd.read_csv(folder / "told-br.csv").dropna(subset="text").itertuples():
        # Votes of three annotators. One vote alone leaves a label unknown.
        votes = {"hate": max(row.homophobia, row.racism, row.xenophobia), "misogyny": row.misogyny}
        labels = {task: int(count > 1) for task, count in votes.items() if count != 1}
        labels |= {"offence": 1} if max(row.obscene, row.insult) > 1 else {}
        examples.append(Example("told-br", "train", bare(row.text), labels, None, True, "pt"))
    for row in pd.read_csv(folder / "indonesian-hate.csv", encoding="latin-1").itertuples():
        # Much of its hate speech is abuse of politicians, which is not hate to us.
        targeted = row.HS_Religion or row.HS_Race or row.HS_Gender
        labels = {HATE_OR_MISOGYNY: 1} if targeted else {"offence": 1} if row.HS else _NEITHER
        examples.append(Example("id-hate", "train", bare(row.Tweet), labels, None, True, "id"))
    return examples


def _post(source: str, split: str, text: str, hateful: bool, targets: Set[str]) -> Example:
    """`targets` are misogyny and hate's targets. Where there are several, any may be innocent."""
    labels = {HATE_OR_MISOGYNY: 1, "offence": 2} if hateful else dict(_NEITHER)
    if hateful and targets and "misogyny" not in targets:
        labels |= {"hate": 1, "misogyny": 0}
        if len(targets) == 1:
            labels |= {name: int(name in targets) for name in _TARGETS}
    elif hateful and targets == {"misogyny"}:
        labels["misogyny"] = 1
    return Example(source, split, text, labels, least_levels=True)
