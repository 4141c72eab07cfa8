"""MET-Meme and Memotion 1, joined with our model labels and their split."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from memeapp.schema.tasks import GRADED, MISOGYNY_TYPES, SENTIMENTS
from trainers.datasets import OWN_DATA
from trainers.datasets.examples import Example
from trainers.datasets.layouts import memotion_labels, pictures_by_stem


def labelled_memes(data: Path) -> list[Example]:
    """Every model-labelled meme. MET-Meme's also carry its annotators' feeling and offence."""
    met_texts = pd.read_csv(data / "met-meme/E_text.csv", encoding="gbk", index_col="file_name")
    met_labels = pd.read_csv(data / "met-meme/label_E.csv", encoding="gbk", index_col="file_name")
    memotion = pd.read_csv(data / "memotion/labels.csv", index_col="image_name")
    texts = {"met-meme": met_texts.text.fillna(""), "memotion": memotion.text_corrected.fillna("")}
    pictures = {
        "met-meme": pictures_by_stem(data / "met-meme/Eimages"),
        "memotion": pictures_by_stem(data / "memotion/images"),
    }
    examples = []
    for row in pd.read_csv(OWN_DATA / "labels.csv").to_dict("records"):
        source, file = row["dataset"], row["file"]
        if (picture := pictures[source].get(Path(file).stem)) is None:
            continue
        labels = {task: row[task] for task in (*GRADED, "motivation", "misogyny", *MISOGYNY_TYPES)}
        labels["sentiment"] = SENTIMENTS.index(row["sentiment"])
        if source == "met-meme":
            labels["feeling"] = int(met_labels.at[file, "sentiment category"][0]) - 1
            labels["people_offence"] = int(met_labels.at[file, "offensiveness detection"][0] != "0")
        examples.append(Example(source, row["split"], texts[source][file], labels, picture))
    return examples


def with_memotion_labels(data: Path, memes: list[Example]) -> list[Example]:
    """The same memes with Memotion's own labels: MET-Meme's through their twins, if they have one."""
    rows = pd.read_csv(data / "memotion/labels.csv").to_dict("records")
    labels = {("memotion", Path(row["image_name"]).stem): memotion_labels(row) for row in rows}
    for twin in pd.read_csv(data / "memotion/same_as_met_meme.csv").itertuples():
        known = labels.get(("memotion", Path(twin.image_name).stem), {})
        labels["met-meme", Path(twin.metmeme_file_name).stem] = known
    return [replace(m, labels=labels.get((m.source, Path(str(m.picture)).stem), {})) for m in memes]
