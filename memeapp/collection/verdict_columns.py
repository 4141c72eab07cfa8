"""The verdicts and themes as columns to filter and group by, under the names that users write."""

import numpy as np

from memeapp.batch.tables import column_name
from memeapp.collection.arrays import Arrays, Mask
from memeapp.collection.database import Database
from memeapp.collection.metadata import MetadataIndex, is_verdict_name
from memeapp.schema.tasks import OWN, TASKS

THEME = "theme_id"


def verdict_column(database: Database, written: str) -> str | None:
    """None if the metadata is meant. A label of the user's own needs its prefix only beside that."""
    if MetadataIndex(database).find(written) and not is_verdict_name(written):
        return None
    stored = {name.partition("=")[0] for name in Arrays(database).names()}
    stored |= {THEME} if "theme" in stored else set()
    name = THEME if (plain := column_name(written)) == "theme" else plain
    return next((each for each in (name, f"{OWN}_{name}") if each in stored), None)


def categories(database: Database, column: str) -> dict[str, Mask]:
    """The memes with each of its values. Empty for a column of scores."""
    arrays = Arrays(database)
    names = arrays.names()
    if column == THEME:
        themes = arrays["theme"]
        return {str(int(n)): themes == n for n in np.unique(themes[~np.isnan(themes)])}
    if column == "flagged" or (column in names and f"{column}_score" in names):
        judged = ~arrays.marked("failed")
        return {"no": (arrays[column] == 0) & judged, "yes": arrays.marked(column)}
    marked = sorted(name.partition("=")[2] for name in names if name.startswith(f"{column}="))
    labels = TASKS[column].labels if column in TASKS else marked
    return {label: arrays.marked(f"{column}={label}") for label in labels}
