"""Real memes and Imgflip's captions, joined with our model labels and their split."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from trainers.datasets import OWN_DATA
from trainers.datasets.examples import PEOPLES_OFFENCE, Example, model_labels
from trainers.datasets.layouts import memotion_labels, pictures_by_stem

# A new site is harder than new memes from a known one, so nothing trains on these two.
CHOSEN_BY = "memesite"  # what is not in its test split is validation data
HELD_OUT = "website"  # only ever reported on


def labelled_memes(data: Path) -> list[Example]:
    """Every model-labelled meme. MET-Meme's also carry its annotators' feeling and offence.

    A text is a transcript, or else what the OCR once read, or else empty.
    """
    met_texts = pd.read_csv(data / "met-meme/E_text.csv", encoding="gbk", index_col="file_name")
    met_labels = pd.read_csv(data / "met-meme/label_E.csv", encoding="gbk", index_col="file_name")
    memotion = pd.read_csv(data / "memotion/labels.csv", index_col="image_name")
    texts = {"met-meme": met_texts.text.dropna(), "memotion": memotion.text_corrected.dropna()}
    if (read := data / "memes/captions.csv").exists():
        texts["memes"] = pd.read_csv(read, index_col="file").text.dropna()
    folders = [data / "met-meme/Eimages", data / "memotion/images"]
    pictures = {folder.parent.name: pictures_by_stem(folder) for folder in folders}
    pictures["memes"] = pictures_by_stem(data / "memes/pictures")
    examples = []
    for row in pd.read_csv(OWN_DATA / "labels.csv").to_dict("records"):
        dataset, file, split, labels = row["dataset"], row["file"], row["split"], model_labels(row)
        if (picture := pictures[dataset].get(Path(file).stem)) is None:
            continue
        source = Path(file).parent.name or dataset
        if source == "met-meme":
            labels["feeling"] = int(met_labels.at[file, "sentiment category"][0]) - 1
            labels[PEOPLES_OFFENCE] = int(met_labels.at[file, "offensiveness detection"][0] != "0")
        if split != "test":
            split = {CHOSEN_BY: "validation", HELD_OUT: "held-out"}.get(source, split)
        text = texts.get(dataset, {}).get(file, "")
        examples.append(Example(source, split, text, labels, picture))
    return examples


def imgflip(data: Path) -> list[Example]:
    """A picture is the blank template, and a source the stratum. Only `random` has natural rates."""
    texts = pd.read_csv(data / "imgflip/captions.csv", index_col="id", dtype=str).text.to_dict()
    blanks = pictures_by_stem(data / "imgflip/templates")
    return [
        Example(
            row["stratum"],
            row["split"],
            texts[row["id"]].replace(" | ", " "),
            model_labels(row),
            blanks[row["template"]],
        )
        for row in pd.read_csv(OWN_DATA / "imgflip.csv", dtype=str).to_dict("records")
        if row["id"] in texts
    ]


def with_memotion_labels(data: Path, memes: list[Example]) -> list[Example]:
    """The same memes with Memotion's own labels: MET-Meme's through their twins, if they have one."""
    rows = pd.read_csv(data / "memotion/labels.csv").to_dict("records")
    labels = {("memotion", Path(row["image_name"]).stem): memotion_labels(row) for row in rows}
    for twin in pd.read_csv(data / "memotion/same_as_met_meme.csv").itertuples():
        known = labels.get(("memotion", Path(twin.image_name).stem), {})
        labels["met-meme", Path(twin.metmeme_file_name).stem] = known
    return [replace(m, labels=labels.get((m.source, Path(str(m.picture)).stem), {})) for m in memes]
