"""Decides what is left to do, knowing a file by where it really is and by what it holds."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from memeapp.batch.columns import printable
from memeapp.batch.inputs import Inputs, Item
from memeapp.runtime.workers import cores, in_order

Edits = dict[int, Item | None]  # by a result's index: its file's new name, or None to drop it


class Known(NamedTuple):
    """A result that the output already has."""

    place: str  # as `Item.place`; empty for a text alone
    sha256: str | None  # None if the file could not be read
    failed: bool
    provisional: bool = False  # it lacked the bundle for its language, so it is done again


@dataclass
class Plan:
    todo: list[Item] = field(default_factory=list)
    edits: Edits = field(default_factory=dict)
    done: int = 0
    failed: int = 0  # of those done
    changed: int = 0  # of those to do
    unreadable: list[Item] = field(default_factory=list)  # their earlier results stay

    @property
    def moved(self) -> int:
        return sum(item is not None for item in self.edits.values())


def distinct(items: Iterable[Item]) -> Iterator[Item]:
    """Each file once, by whatever paths it was reached."""
    seen = set()
    for item in items:
        if item.place not in seen:
            seen.add(item.place)
            yield item


def plan_for(
    items: Sequence[Item], known: Sequence[Known], inputs: Inputs, follow_moves: bool = True
) -> Plan:
    """A changed file is done again. A moved one keeps its result, unless not to `follow_moves`.

    The results of files that are not among `items` stay, whether those still exist or not.
    """
    indices = {printable(each.place): index for index, each in enumerate(known)}
    places = [printable(item.place) for item in items]
    gone = _gone(known, indices.keys() - places, {i.path for i in items if i.member is not None})

    def digest(pair: tuple[Item, str]) -> str | None:
        return inputs.sha256(pair[0]) if gone or pair[1] in indices else None

    plan, digests = Plan(), in_order(digest, zip(items, places, strict=True), cores())
    for item, place, sha256 in zip(items, places, digests, strict=True):
        index = indices.get(place)
        if index is None and gone.get(sha256):
            index = gone[sha256].popleft()
            plan.edits[index] = item if follow_moves else None
        elif index is not None and sha256 != known[index].sha256:
            if sha256 is None:
                plan.unreadable.append(item)
                continue
            plan.edits[index] = None
            plan.changed += 1
        elif index is not None and known[index].provisional:
            plan.edits[index] = None
        if index is None or plan.edits.get(index, item) is None:
            plan.todo.append(item)
        else:
            plan.done += 1
            plan.failed += known[index].failed
    return replace(plan, edits=plan.edits | dict.fromkeys(_repaired(known, items)))


def _repaired(known: Sequence[Known], items: Sequence[Item]) -> Iterator[int]:
    """The errors of folders and archives that can be read now."""
    unread = {each.place: index for index, each in enumerate(known) if not each.sha256}
    for folder in {os.path.dirname(item.place) for item in items} if unread else ():
        holders = (folder, *map(str, Path(folder).parents))
        yield from (unread[holder] for holder in holders if holder in unread)


def _gone(
    known: Sequence[Known], absent: set[str], archives: set[str]
) -> dict[str | None, deque[int]]:
    """By content, the results whose file is no longer in its place."""
    listed, gone = set(map(os.path.realpath, archives)), defaultdict[str | None, deque[int]](deque)
    for index, (place, sha256, *_) in enumerate(known):
        if sha256 and printable(place) in absent and not os.path.lexists(place):
            archive = next((str(p) for p in Path(place).parents if os.path.isfile(p)), None)
            if archive is None or archive in listed:
                gone[sha256].append(index)
    return dict(gone)
