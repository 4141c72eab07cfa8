"""`python -m trainers fetch`: rebuilds the data folder from the public sources."""

import csv
import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from tqdm import tqdm

from memeapp.runtime.files import replacing
from memeapp.schema.errors import MemeappError
from memeapp.store.downloads import DownloadError, Remote, UnreachableError, download
from trainers.datasets import OWN_DATA
from trainers.datasets.reductions import REDUCTIONS

GITHUB = "https://raw.githubusercontent.com"
SOURCES = OWN_DATA / "sources.csv"
_CONNECTIONS = 4
_KAGGLE = "https://www.kaggle.com/datasets"

# What needs an account, or has no commit to pin: where it goes, and where it comes from.
BY_HAND = {
    ("met-meme/E_text.csv", "met-meme/label_E.csv", "met-meme/Eimages"): (
        f"MET-Meme's English part, from {_KAGGLE}/liaolianfoka/met-meme (needs an account)"
    ),
    ("memotion/labels.csv", "memotion/images", "memotion/2000_testdata.csv"): (
        f"Memotion 1, from {_KAGGLE}/williamscott701/memotion-dataset-7k (needs an account)"
    ),
    ("fer2013.csv",): (
        "FER2013 as one table (emotion, pixels, Usage), from the data of Kaggle's competition "
        '"Challenges in Representation Learning: Facial Expression Recognition Challenge" '
        "(needs an account)"
    ),
    ("hahackathon/train.csv",): "The training table of SemEval-2021 Task 7, HaHackathon",
    ("mimic/MIMIC2024.csv",): (
        "MIMIC's table, from https://huggingface.co/datasets/Aakash941/MIMIC-Meme-Dataset"
    ),
    ("glove/glove.6B.50d.txt",): (
        "For cnn-bilstm only: from glove.6B.zip, at https://nlp.stanford.edu/projects/glove/"
    ),
    ("originals/hatexplain.json",): "Data/dataset.json of https://github.com/hate-alert/HateXplain",
    ("originals/memegen",): "A clone of https://github.com/jacebrowning/memegen",
}
_OTHER_FORMS = {"fer2013.csv": "fer2013.tar.xz"}


@dataclass(frozen=True)
class Listed:
    """A file of a GitHub repository, and its place in the data folder."""

    file: str
    repo: str
    commit: str
    path: str
    blob: str  # git's hash of it; empty where the commit alone pins it

    def matches(self, path: Path) -> bool:
        content = path.read_bytes()
        return self.blob in ("", hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest())


def listed_files() -> list[Listed]:
    with SOURCES.open(encoding="utf-8", newline="") as file:
        return [Listed(**row) for row in csv.DictReader(file)]


def fetch(data: Path, mirror: str = GITHUB) -> None:
    """Download and make all that `data` lacks, and say what is left for the user to bring."""
    (data / ".downloads").mkdir(parents=True, exist_ok=True)
    with FileLock(data / ".downloads/lock"):
        wanted = [entry for entry in listed_files() if not _is_superseded(data, entry.file)]
        faults = _download_all(wanted, data, mirror.rstrip("/"))
        failed = [entry.file for entry in faults]
        steps = [*faults.values(), *_reduce(data, failed), *_by_hand(data)]
    if steps:
        print("\n".join(f"- {step}" for step in steps), flush=True)
        raise MemeappError(f"{data} is not complete. See to the list above, and run this again.")
    print(f"{data} is complete.")


def _is_superseded(data: Path, file: str) -> bool:
    """An original is not needed once its reduced form is there, nor a picture beside its copy."""
    for target, (_, inputs) in REDUCTIONS.items():
        if any(_is_within(file, name) for name in inputs):
            return (data / target).exists()
    path = data / file
    return path.suffix != ".webp" and path.with_suffix(".webp").exists()


def _is_within(file: str, original: str) -> bool:
    return f"{file}/".startswith(f"originals/{original}/")


def _download_all(entries: list[Listed], data: Path, mirror: str) -> dict[Listed, str]:
    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        faults = pool.map(partial(_download, data=data, mirror=mirror), entries)
        shown = tqdm(faults, desc="Fetching", total=len(entries), unit=" files", disable=None)
        return {entry: fault for entry, fault in zip(entries, shown, strict=True) if fault}
    except UnreachableError as error:
        raise MemeappError(
            f"Could not download from {mirror}: {error}. Run this again to carry on."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _download(entry: Listed, data: Path, mirror: str) -> str | None:
    """Bring one file. The answer is what the user must do, if that failed."""
    target, url = data / entry.file, f"{mirror}/{entry.repo}/{entry.commit}/{quote(entry.path)}"
    if target.exists():
        if entry.matches(target):
            return None
        return f"{target} is not the listed file, and was left alone. Delete it to fetch {url}"
    part = data / ".downloads" / hashlib.sha256(repr(entry).encode()).hexdigest()
    try:
        download(Remote(url), part, entry.matches)
    except UnreachableError:
        raise
    except DownloadError as error:
        return f"Could not download {url} ({error}). Put a copy at {target}"
    target.parent.mkdir(parents=True, exist_ok=True)
    part.replace(target)
    return None


def _reduce(data: Path, failed: list[str]) -> list[str]:
    originals, faults = data / "originals", []
    for name, (reduce, inputs) in REDUCTIONS.items():
        ready = all(
            (originals / part).exists() and not any(_is_within(file, part) for file in failed)
            for part in inputs
        )
        if ready and not (data / name).exists():
            (data / name).parent.mkdir(exist_ok=True)
            try:
                with replacing(data / name) as scratch:
                    reduce(originals, scratch)
            except (ValueError, LookupError, TypeError, AttributeError, OSError) as error:
                given = " and ".join(str(originals / part) for part in inputs)
                faults.append(f"Could not make {name} from {given}: {error!r}")
    return faults


def _by_hand(data: Path) -> list[str]:
    def lacks(file: str) -> bool:
        forms = (file, _OTHER_FORMS.get(file, file))
        return not (any((data / form).exists() for form in forms) or _is_superseded(data, file))

    return [
        f"{origin}. Needed as: {', '.join(str(data / file) for file in filter(lacks, files))}"
        for files, origin in BY_HAND.items()
        if any(map(lacks, files))
    ]
