"""The methods that a visitor may choose, and the pipeline that their settings make."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from memeapp.pipeline.pipeline import Pipeline
from memeapp.pipeline.registry import kind_of, named_methods
from memeapp.schema.errors import BundleError, MemeappError, UsageError
from memeapp.schema.tasks import OWN
from memeapp.store.inventory import download_needed, missing_bundles
from memeapp.store.manifest import Bundle
from memeapp.store.store import recipe
from memeapp.ui.identity import Identity
from memeapp.ui.meme.state import MemeState
from memeapp.ui.memo import Memo
from memeapp.verdicts.methods import task_of
from memeapp.verdicts.rules import MethodSettings


class DownloadNeeded(MemeappError):
    """The owner has chosen a method that is not all here. Nothing is fetched unasked."""

    def __init__(self, method: str, size: int) -> None:
        super().__init__(f'The method "{method}" needs a download first.')
        self.method, self.size = method, size


@dataclass(frozen=True)
class Offer:
    bundle: Bundle
    tabs: frozenset[str]  # those whose answers it gives
    is_here: bool  # with every bundle that it needs


@dataclass(frozen=True)
class Menu:
    """A tab's methods. It names the one that answers there, wherever that was chosen."""

    current: str
    summary: str
    choices: dict[str, tuple[str, ...]]  # by name, the state's `methods` once it is chosen


class Settings:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._store = pipeline, pipeline.store
        self._offers: Memo[dict[str, Offer]] = Memo(1)

    def offers(self) -> dict[str, Offer]:
        """Read anew whenever the store has changed."""
        home = self._store.home
        folders = (*home.glob("versions/*"), *home.glob("bundles/*"))
        stamp = frozenset((path, path.stat().st_mtime_ns) for path in folders if path.exists())
        return self._offers.get(stamp, self._read_offers)

    def menu(self, tab: str, state: MemeState, identity: Identity) -> Menu:
        offers = self.offers()
        chosen = [name for name in state.methods if name in offers]
        answering = [name for name in chosen if tab in offers[name].tabs]
        choices = {"default": tuple(name for name in chosen if name not in answering)}
        for name, offer in offers.items():
            if tab in offer.tabs and (_may_choose(offer, identity) or name in chosen):
                choices[name] = (*(n for n in chosen if offers[n].tabs - offer.tabs), name)
        if not answering:
            return Menu("default", "memeapp's own models, which we recommend.", choices)
        return Menu(answering[-1], offers[answering[-1]].bundle.manifest.summary, choices)

    def pipeline(self, state: MemeState, identity: Identity) -> Pipeline:
        """Raises a `MemeappError` that says why these settings cannot be used."""
        if state.engine.lower() == "easyocr" and not identity.owner and _easyocr_would_download():
            raise UsageError("EasyOCR has not got its models yet. The app's owner can get them.")
        return self._pipeline.using(
            ocr=state.engine,
            ocr_languages=state.languages if identity.owner and state.engine != "default" else None,
            method=[self._checked(name, identity) for name in state.methods],
            thresholds=state.thresholds,
        )

    def _checked(self, name: str, identity: Identity) -> str:
        """What the pipeline loads it by. A visitor's text is never taken for a folder."""
        offer = self.offers().get(name)
        if offer is None or not _may_choose(offer, identity):
            raise UsageError(f'The method "{name}" is not on this server. Choose another.')
        kind_of(offer.bundle).check_extras()
        if not offer.is_here and (size := download_needed(self._store, offer.bundle)):
            raise DownloadNeeded(name, size)
        # A user's own bundle may be fitted again under its name; its folder has the version.
        return name if recipe(name) else str(offer.bundle.folder)

    def _read_offers(self) -> dict[str, Offer]:
        offers = {}
        for name, bundle in named_methods(self._store).items():
            try:
                declared = bundle.settings_as(MethodSettings)
            except BundleError:  # the Models tab tells of it
                continue
            parts = {task_of(key, rule).part for key, rule in declared.tasks.items()}
            tabs = {"sentiment" if part == OWN else part for part in parts}
            tabs |= {"faces"} if declared.faces else set()
            offers[name] = Offer(bundle, frozenset(tabs), not missing_bundles(self._store, bundle))
        return offers


def _may_choose(offer: Offer, identity: Identity) -> bool:
    return identity.owner or offer.is_here


def _easyocr_would_download() -> bool:
    home = Path(os.environ.get("EASYOCR_MODULE_PATH", "~/.EasyOCR")).expanduser()
    return find_spec("easyocr") is not None and not any(home.glob("model/*.pth"))
