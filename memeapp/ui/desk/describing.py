"""Descriptions in the app. No request here can download: only the Models tab's route does."""

from fastapi import HTTPException

from memeapp import pages
from memeapp.encoders.descriptions import DESCRIPTIONS
from memeapp.runtime.devices import CPU
from memeapp.stages import Stages
from memeapp.store.store import Store


class Describer:
    def __init__(self, store: Store) -> None:
        self._store, self._stages = store, Stages(Store(store.home, offline=True), CPU)

    def stages(self) -> Stages:
        """Refuses at once without the bundle, where a pull would wait for the owner's download."""
        if self._store.find(DESCRIPTIONS) is None:
            raise HTTPException(
                409, f'A description needs the bundle "{DESCRIPTIONS}": see Models.'
            )
        return self._stages

    def lack(self, is_owner: bool) -> str | None:
        """What to show until the bundle is here."""
        if self._store.find(DESCRIPTIONS):
            return None
        size = self._store.download_size(DESCRIPTIONS)
        return pages.render("codebook", "lack", DESCRIPTIONS, size, is_owner, self._store.offline)
