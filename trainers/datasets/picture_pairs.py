"""Pairs of pictures that should get the same verdicts."""

from collections.abc import Sequence
from pathlib import Path

from trainers.datasets import reposts
from trainers.datasets.captioned import group_twins
from trainers.datasets.examples import Example

Pairs = tuple[list[Path | bytes], list[Path | bytes]]
_REPOSTS = 300


def renamed(data: Path, fonts: Sequence[Path | None]) -> Pairs:
    """The picture encoder reads, so it must be kept from minding a group's name too."""
    twins = group_twins(data, fonts)
    return [named.jpeg() for named, _ in twins], [neutral.jpeg() for _, neutral in twins]


def reposted(memes: Sequence[Example]) -> Pairs:
    """Only MET-Meme's training pictures are at their full size."""
    paths = [Path(str(meme.picture)) for meme in memes if meme.source == "met-meme"][: 2 * _REPOSTS]
    edits = [reposts.recompressed_file, reposts.shrunk_file] * _REPOSTS
    return [edit(path) for edit, path in zip(edits, paths, strict=False)], [*paths]
