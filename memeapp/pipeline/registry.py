"""The methods: which kinds there are, and how a name or a folder becomes one."""

from contextlib import suppress
from pathlib import Path

from memeapp.papers import SYSTEMS
from memeapp.schema.errors import BundleError, UsageError
from memeapp.stages import Stages
from memeapp.store.manifest import MANIFEST, Bundle
from memeapp.store.store import Store, shipped_bundles
from memeapp.verdicts.heads import Heads
from memeapp.verdicts.methods import Method

METHODS: dict[str, type[Method]] = {"heads": Heads, **SYSTEMS}  # by a bundle's system, or its kind


def named_methods(store: Store) -> dict[str, Bundle]:
    """Those that can be chosen by name, whether pulled yet or not."""
    installed = {}
    for name in store.names():
        with suppress(BundleError):  # a damaged one fails only those who choose it
            if bundle := store.find(name):
                installed[name] = bundle
    return {
        name: bundle
        for name, bundle in (shipped_bundles() | installed).items()
        if bundle.manifest.kind != "stage" and name != "heads"
    }


def kind_of(bundle: Bundle) -> type[Method]:
    if (kind := METHODS.get(bundle.settings.get("system", bundle.manifest.kind))) is None:
        raise BundleError(f'Bundle "{bundle.manifest.name}" is not a method that memeapp knows.')
    return kind


def default_heads(stages: Stages) -> Heads:
    return stages.once(_load_default, stages)


def method_named(stages: Stages, name: str) -> Method:
    """By its name in the store, or the path of its folder."""
    return default_heads(stages) if name == "heads" else stages.once(_load, stages, name)


def _load_default(stages: Stages) -> Heads:
    return Heads(stages.bundle("heads"), stages)


def _load(stages: Stages, name: str) -> Method:
    if name in (known := named_methods(stages.store)):
        bundle = stages.bundle(name)
    elif (Path(name) / MANIFEST).is_file():
        bundle = Bundle.open(Path(name))
        stages.store.keep_requirements(bundle)
    elif name in stages.store.names() and (faults := stages.store.damage(name)):
        raise BundleError(faults[0])
    else:
        raise UsageError(f'Unknown method "{name}". Choose from: default, {", ".join(known)}.')
    return kind_of(bundle)(bundle, stages)
