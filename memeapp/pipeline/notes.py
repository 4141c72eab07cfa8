"""The remarks that a result makes to its reader."""

from collections.abc import Iterator

from memeapp.schema.results import Analysis, Flag

FOREIGN = "The caption does not look like English, the only language that the models can judge."
UNREADABLE = "Much of the writing could not be read; it may be in a script that the OCR lacks."


def remarks(result: Analysis) -> Iterator[str]:
    if len(result.frames) > 1:
        frames, main = ", ".join(map(str, sorted(result.frames))), result.frames[0]
        yield f"Animation: frames {frames} were sampled; picture and faces are from frame {main}."
    parents = (v for v in result.verdicts.values() if isinstance(v, Flag) and v.present)
    children = (pair for parent in parents for pair in parent.children.items())
    if rare := [name for name, child in children if child and not child.reliable]:
        *first, last = rare
        names = f"{', '.join(first)} and {last} are" if first else f"{last} is"
        yield f"{names.capitalize()} unreliable: we had few examples."
