"""A description, as a vector to compare with a collection's pictures."""

from memeapp.collection.vectors import VectorIndex
from memeapp.encoders.descriptions import DESCRIPTIONS, DescriptionSettings, checked
from memeapp.schema.errors import InputError
from memeapp.schema.features import BundleId, Vectors
from memeapp.stages import Stages, shared_stages
from memeapp.store.store import Store, recipe


def library_stages(offline: bool) -> Stages:
    """Those of the user's store, so that a model loads once however many collections ask."""
    return shared_stages(Store().home, offline, "cpu")


def described(stages: Stages, index: VectorIndex, description: str) -> dict[BundleId, Vectors]:
    """For each of the collection's encoders that shares its space. The first call may pull."""
    description = checked(description)
    return dict.fromkeys(comparable(stages, index), stages.descriptions().encode(description))


def comparable(stages: Stages, index: VectorIndex) -> list[BundleId]:
    """The collection's encoders that a description can be compared with. It pulls nothing."""
    if not (encoders := index.encoders()):
        raise InputError("The collection has no picture vectors. A table holds none.")
    bundle = stages.store.find(DESCRIPTIONS) or recipe(DESCRIPTIONS) or stages.bundle(DESCRIPTIONS)
    shared = bundle.settings_as(DescriptionSettings).pictures
    if not (fitting := [encoder for encoder in encoders if str(encoder) in shared]):
        raise InputError(
            f"A description compares only with pictures that {' or '.join(shared)} saw, and "
            f"{next(iter(encoders))} saw these."
        )
    return fitting
