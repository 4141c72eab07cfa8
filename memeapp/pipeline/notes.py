"""The remarks that a result makes to its reader."""

from collections.abc import Iterator

from memeapp.media.clips import Footage
from memeapp.ocr import scripts
from memeapp.schema.results import Analysis, Caption, Flag

FOREIGN = "The caption does not look like English, or another language that can be judged."
PARTLY_FOREIGN = "A part of the caption is in another language, which may have been misjudged."
UNNAMED = "The caption is not English, and its language is unclear, so it may have been misjudged."
NO_MULTILINGUAL = (
    "The caption is not all English, and the bundle for other languages is not on this machine. "
    'Run "memeapp bundles pull multilingual" while online.'
)
ENGLISH_METHOD = "The caption is not English, the only language that the chosen method can judge."
UNREADABLE = "A line of writing could not be read; it may be in a script that the OCR lacks."
DAMAGED = "The video is cut short or damaged, so only a part of it was judged."
TOO_BUSY = "The clip changes too often to judge every change; some of it was judged once a second."
UNJUDGED = {
    "sound": "Sound is not judged.",
    "subtitles": "Subtitle tracks are not judged.",
    "tracks": "Only the video track that a player shows was judged.",
}
ONE_SCENE = "A stored clip keeps only its main scene's picture. Analyse it again to judge them all."


def about_file(footage: Footage, overwhelmed: bool) -> Iterator[str]:
    yield from [DAMAGED] if footage.damaged else []
    yield from [TOO_BUSY] if overwhelmed else []
    yield from (UNJUDGED[part] for part in footage.unjudged)


def lasting_doubts(result: Analysis) -> list[str]:
    """Those that no other caption would lift."""
    return [note for note in result.notes if note in (DAMAGED, TOO_BUSY, ONE_SCENE)]


def unreadable(caption: Caption) -> list[str]:
    named = [script for script in caption.unread_scripts or () if script in scripts.LANGUAGES]
    found = [f"A line in {s.title()} could not be read. {scripts.advice(s)}" for s in named]
    return found or ([UNREADABLE] if caption.unreadable else [])


def remarks(result: Analysis) -> Iterator[str]:
    if len(result.frames) > 1:
        yield (
            f"{len(result.frames):,} different frames were judged. Harm is from the worst, and "
            f"picture and faces are from frame {result.frames[0]}."
        )
    yield from (note for note in result.notes if note in UNJUDGED.values())
    parents = (v for v in result.verdicts.values() if isinstance(v, Flag) and v.present)
    children = (pair for parent in parents for pair in parent.children.items())
    if rare := [name for name, child in children if child and not child.reliable]:
        *first, last = rare
        names = f"{', '.join(first)} and {last} are" if first else f"{last} is"
        yield f"{names.capitalize()} unreliable: we had few examples."
