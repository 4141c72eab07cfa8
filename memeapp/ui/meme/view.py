"""From what a state shows to the HTML of each region of the page."""

from dataclasses import dataclass

from memeapp import pages
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import MemeappError
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import OWN, PART_TITLES
from memeapp.ui.meme.drawing import drawing
from memeapp.ui.meme.files import OpenFile
from memeapp.ui.meme.settings import DownloadNeeded
from memeapp.ui.meme.state import MemeState
from memeapp.verdicts.rules import FlagRule

TABS = {part: title for part, title in PART_TITLES.items() if part != OWN} | {
    "faces": "Face keypoints"
}


@dataclass(frozen=True)
class Shown:
    state: MemeState
    file: OpenFile | None
    result: Analysis | None = None
    pipeline: Pipeline | None = None  # None for a stored result, and for settings that do not work
    problem: MemeappError | None = None  # why there is no result

    @property
    def caption(self) -> str:
        if self.state.caption is not None:
            return self.state.caption
        return self.result.text.value if self.result and self.result.text else ""

    def picture(self, frame: int | None = None) -> str | None:
        """The address of a frame; by default, of the one that the faces are from."""
        if not (self.file and self.file.item):
            return None
        main = self.result.frames[0] if self.result and self.result.frames else 0
        return f"meme/files/{self.state.file}/picture?frame={main if frame is None else frame}"


def regions(shown: Shown) -> dict[str, str]:
    """By the id of the element that each fills. Every one is always given."""
    result = shown.result if shown.result and not shown.result.error else None
    panels = {tab: _panel(tab, shown, result) if result else "" for tab in TABS}
    is_clip = bool(result and result.scenes and shown.picture())
    video = f"meme/files/{shown.state.file}/video" if is_clip else None
    is_unreadable = bool(shown.result and shown.result.error and shown.state.caption is None)
    picture = None if is_unreadable else shown.picture()
    return panels | {
        "summary": _summary(shown),
        "notes": pages.render("meme", "notes", result, shown) if result else "",
        "preview": pages.render("screen", "preview", shown.file, picture, video),
        "scenes": pages.render("meme", "scenes", result) if result else "",
        "language": pages.render("meme", "language", result) if result else "",
        "thresholds": pages.render("screen", "thresholds", _thresholds(shown.pipeline)),
    }


def _summary(shown: Shown) -> str:
    if isinstance(problem := shown.problem, DownloadNeeded):
        return pages.render("models", "needed", problem.method, problem.size)
    if error := problem or (shown.result and shown.result.error):
        return pages.render("meme", "failure", str(error))
    if shown.result:
        return pages.render("meme", "summary", shown.result)
    return pages.render("meme", "message", "Add a meme, pick an example, or type a caption.")


def _panel(tab: str, shown: Shown, result: Analysis) -> str:
    if getattr(result, tab) is None:
        return pages.render("meme", "unanswered", TABS[tab])
    if tab == "faces":
        drawings = [drawing(face, shown.state.representation) for face in result.faces or ()]
        return pages.render("meme", tab, result, shown.picture(), drawings)
    return pages.render("meme", tab, result, shown.pipeline.rules if shown.pipeline else {})


def _thresholds(pipeline: Pipeline | None) -> dict[str, tuple[str, float]]:
    """The title of each that can be moved, and the value that these methods have for it."""
    if pipeline is None:
        return {}
    own = pipeline.using(thresholds=None)
    return {"risk": ("Risk", own.risk_rule.threshold)} | {
        task.name: (task.title, rule.thresholds[0])
        for task in own.tasks
        if isinstance(rule := own.rules[task.name], FlagRule)
        and (task.part == OWN or (task.worst_passage and not task.parent))
    }
