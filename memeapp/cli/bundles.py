"""`memeapp bundles`."""

from argparse import Namespace

from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.schema.errors import BundleError
from memeapp.store import sharing
from memeapp.store.inventory import inventory, pull_with_requirements, with_earlier_requirements
from memeapp.store.manifest import Bundle
from memeapp.store.store import DEFAULT_BUNDLES, Store, shipped_bundles


def run(options: Namespace) -> int:
    store = Store(offline=getattr(options, "offline", False))
    if options.action == "list":
        return _list(store, options.device)
    if options.action == "verify":
        return _verify(store)
    if options.action == "pull":
        if options.origin:
            names = sharing.pull_from(store, options.origin, options.names, options.overwrite)
        else:
            pulled = pull_with_requirements(store, options.names or DEFAULT_BUNDLES)
            names = list(dict.fromkeys(bundle.manifest.name for bundle in pulled))
        print(f"Ready: {', '.join(names)}")
    elif options.action == "import":
        names = sharing.import_archive(store, options.file, options.overwrite)
        print(f"Installed: {', '.join(names)}")
    elif options.action == "export":
        names = list(dict.fromkeys([*DEFAULT_BUNDLES, *store.names()]))
        sharing.export_archive(_carried(store, names), options.file)
        print(f"Wrote {options.file}: {', '.join(names)}")
    else:
        # A user's own bundles hold what was learnt from their data, so they go only when named.
        names = options.names or sorted({*DEFAULT_BUNDLES, *store.names()} & set(shipped_bundles()))
        revision = sharing.push(
            _carried(store, names), options.repo, options.public, options.with_labels
        )
        say(f"Install with: memeapp bundles pull --from {options.repo}@{revision}")
        print(revision)
    return 0


def _carried(store: Store, names: list[str]) -> list[Bundle]:
    return with_earlier_requirements(store, [store.get(name) for name in names])


def _list(store: Store, device_name: str) -> int:
    from memeapp.pipeline.trials import device_named

    device = device_named(device_name, store)
    line = "{:<14} {:<15} {:<11} {:>7}  {:<7} {}"
    print(line.format("bundle", "version", "state", "size", "device", "what it does"))
    for entry in inventory(store, device):
        print(
            printable(
                line.format(
                    entry.name, entry.version, entry.state, entry.size, entry.device, entry.summary
                )
            )
        )
    print(f"\nStore: {store.home}\nDevice: {device}")
    return 0


def _verify(store: Store) -> int:
    """A bundle that has not been needed yet is no fault: first use pulls it."""
    if not (names := store.names()):
        raise BundleError('No bundle is on this machine. Run "memeapp bundles pull".')
    faults: list[str] = []
    for name in dict.fromkeys([*DEFAULT_BUNDLES, *names]):
        found = store.damage(name)
        try:
            for bundle in store.versions(name):
                bundle.verify()
            if not found:
                print(f"{name}: {'ok' if store.find(name) else 'not pulled yet'}")
        except BundleError as error:
            found.append(str(error))
        faults += dict.fromkeys(found)
    for fault in faults:
        say(fault)
    return int(bool(faults))
