"""Text-only datasets, with their labels mapped onto our tasks."""

from pathlib import Path

import pandas as pd

from memeapp.schema.tasks import FEELINGS, MISOGYNY_TYPES, SENTIMENTS
from trainers.datasets.examples import SPLITS, Example, bare

_LANGUAGES = {"spanish": "es", "portuguese": "pt", "german": "de", "french": "fr"}
_LANGUAGES |= {"italian": "it", "indonesian": "id"}

# EDOS's vectors that name one of our types. The others say nothing about type.
_EDOS_TYPES = {
    "1.1": "violence",
    "1.2": "violence",
    "2.3": "objectification",
    "3.1": "shaming",
    "3.2": "stereotype",
}

_GO_SENTIMENTS = (
    "anger annoyance disappointment disapproval disgust embarrassment fear grief nervousness "
    "remorse sadness",
    "neutral curiosity confusion realization",
    "admiration caring excitement gratitude joy love optimism pride relief",
)
_GO_FEELINGS = {
    "joy": "happiness",
    "excitement": "happiness",
    "love": "love",
    "anger": "anger",
    "sadness": "sorrow",
    "grief": "sorrow",
    "fear": "fear",
    "nervousness": "fear",
    "disgust": "hate",
    "surprise": "surprise",
}


def edos(data: Path) -> list[Example]:
    examples = []
    for row in pd.read_csv(data / "edos/edos_labelled_aggregated.csv").itertuples():
        labels = {"misogyny": int(row.label_sexist == "sexist")}
        if kind := _EDOS_TYPES.get(row.label_vector[:3]):
            labels |= {name: int(name == kind) for name in MISOGYNY_TYPES}
        examples.append(Example("edos", SPLITS[row.split], bare(row.text), labels))
    return examples


def online_misogyny(data: Path) -> list[Example]:
    """Reddit posts that nothing is trained or tuned on, to measure carry-over."""
    table = pd.read_csv(data / "online-misogyny/final_labels.csv").dropna(subset="body")
    return [
        Example("reddit", "test", row.body, {"misogyny": int(row.level_1 == "Misogynistic")})
        for row in table.drop_duplicates("entry_id").itertuples()
    ]


def goemotions(data: Path) -> list[Example]:
    names = (data / "goemotions/labels.txt").read_text(encoding="utf-8").split()
    table = pd.read_csv(data / "goemotions/train.tsv", sep="\t", names=["text", "ids", "key"])
    sentiments = {name: i for i, group in enumerate(_GO_SENTIMENTS) for name in group.split()}
    examples = []
    for row in table[~table.ids.str.contains(",")].itertuples():
        name = names[int(row.ids)]
        labels = {"sentiment": sentiments[name]} if name in sentiments else {}
        if name in _GO_FEELINGS:
            labels["feeling"] = FEELINGS.index(_GO_FEELINGS[name])
        if name in ("joy", "love", "gratitude", "sadness", "caring", "fear"):
            labels |= {"sarcasm": 0, "humour": 0}
        if labels:
            examples.append(Example("goemotions", "train", row.text, labels))
    return examples


def tweeteval(data: Path) -> list[Example]:
    """Its offensive tweets go unlabelled: those labels count mere politics as offence."""

    def tweets(folder: str, part: str, *meanings: dict[str, int]) -> list[Example]:
        texts, labels = (
            (data / f"tweeteval/{folder}/{part}_{kind}.txt").read_text("utf-8").split("\n")
            for kind in ("text", "labels")
        )
        return [
            Example(folder, "train", bare(text), meanings[int(label)], least_levels=True)
            for text, label in zip(texts, labels, strict=False)
            if label
        ]

    anger, joy, sadness = ({"feeling": FEELINGS.index(f)} for f in ("anger", "happiness", "sorrow"))
    return [
        *tweets("offensive", "train", {}, {}),
        *tweets("irony", "train", {"sarcasm": 0}, {"sarcasm": 1}),
        *tweets("sentiment", "val", *({"sentiment": index} for index in range(3))),
        *tweets("emotion", "train", anger, joy, {}, sadness),
    ]


def hahackathon(data: Path) -> list[Example]:
    """Its offence ratings are left out: they rise with the mere mention of a group."""
    return [
        Example("hahackathon", "train", row.text, {"humour": int(row.is_humor)}, least_levels=True)
        for row in pd.read_csv(data / "hahackathon/train.csv").itertuples()
    ]


def foreign_sentiment(data: Path) -> list[Example]:
    """Half of each language's validation tweets serve as its test split, which our copy lacks."""
    table = pd.read_csv(data / "other-languages/sentiment.csv")
    return [
        Example(
            "sentiment",
            "train" if row.split == "train" else ("validation", "test")[row.Index % 2],
            bare(row.text),
            {"sentiment": SENTIMENTS.index(row.sentiment)},
            language=_LANGUAGES[row.language],
        )
        for row in table.itertuples()
    ]
