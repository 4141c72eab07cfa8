"""Carries finished bundles between machines: through a Hub repo, a folder, or one ZIP file.

All three hold a folder for each bundle, and NAME/VERSION for a further version. A bundle is
data: only the files that its manifest names are taken, and each is checked before any is installed.
"""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from memeapp.runtime.files import replacing
from memeapp.schema.errors import BundleError
from memeapp.store.manifest import LABELS, MANIFEST, Bundle, Manifest, is_older, sha256
from memeapp.store.store import Store, as_shipped, recipe

MAX_ARCHIVE_BYTES = 20_000_000_000
_MAX_MANIFEST_BYTES = 5_000_000


def export_archive(bundles: Sequence[Bundle], path: Path) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, file in _files(bundles, with_labels=True):
            if isinstance(file, bytes):
                archive.writestr(name, file)
            else:
                archive.write(file, name)


def import_archive(store: Store, path: Path, overwrite: bool = False) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise BundleError(
                    f"{path} unpacks to more than the limit of {MAX_ARCHIVE_BYTES:,} bytes."
                )
            for name in archive.namelist():
                if PurePosixPath(name).is_absolute() or ".." in name.replace("\\", "/").split("/"):
                    raise BundleError(
                        f"{path} is refused: the path {name!r} leads out of its folder."
                    )
            return _install(
                store, str(path), archive.namelist(), archive.open, (), overwrite, pin=False
            )
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BundleError(f"{path} is not a readable bundle archive: {error}") from error


def pull_from(
    store: Store, origin: str, names: Sequence[str], overwrite: bool = False
) -> list[str]:
    """`origin` is a folder of bundles, one bundle's folder, or REPO[@REVISION] on the Hub."""
    if (folder := Path(origin)).is_dir():
        if (folder / MANIFEST).exists():
            folder, names = folder.resolve().parent, [folder.resolve().name]
        paths = (*folder.glob("*/*"), *folder.glob("*/*/*"))
        listing = [path.relative_to(folder).as_posix() for path in paths]
        return _install(
            store, origin, listing, lambda name: (folder / name).open("rb"), names, overwrite
        )
    if store.offline:
        raise BundleError(f"{origin} is not a folder, and --offline forbids asking the Hub for it.")
    from huggingface_hub import HfApi

    repo, _, revision = origin.partition("@")
    api, downloads = HfApi(), store.home / "downloads" / "hub"
    with _hub_errors(origin):
        # One commit for every file, even if the branch moves meanwhile.
        info = api.model_info(repo, revision=revision or None)

    def fetch(name: str) -> IO[bytes]:
        with _hub_errors(origin):
            return Path(
                api.hf_hub_download(repo, name, revision=info.sha, local_dir=downloads)
            ).open("rb")

    try:
        return _install(
            store, origin, [file.rfilename for file in info.siblings or ()], fetch, names, overwrite
        )
    finally:
        shutil.rmtree(downloads, ignore_errors=True)


def push(bundles: Sequence[Bundle], repo: str, public: bool, with_labels: bool = False) -> str:
    """Publish in one commit, and return its revision. A new repo is private unless `public`."""
    return _commit(dict(_files(bundles, with_labels)), repo, public)


def _commit(files: Mapping[str, Path | bytes], repo: str, public: bool) -> str:
    from huggingface_hub import CommitOperationAdd, HfApi

    operations = [CommitOperationAdd(name, file) for name, file in files.items()]
    api = HfApi()
    with _hub_errors(repo):
        repo = api.create_repo(repo, private=not public, exist_ok=True).repo_id
        if not api.file_exists(repo, "README.md"):
            operations.append(CommitOperationAdd("README.md", _repo_card(repo).encode()))
        return str(
            api.create_commit(repo, operations, commit_message="Publish memeapp bundles").oid
        )


def _files(bundles: Sequence[Bundle], with_labels: bool) -> Iterator[tuple[str, Path | bytes]]:
    named = set()
    for bundle in bundles:
        manifest = bundle.manifest
        folder = str(manifest.id) if manifest.name in named else manifest.name
        named.add(manifest.name)
        files = {name: sha for name, sha in manifest.files.items() if with_labels or name != LABELS}
        yield f"{folder}/{MANIFEST}", replace(manifest, files=files).to_json().encode()
        for name in files:
            yield f"{folder}/{name}", bundle.file(name)


def _install(
    store: Store,
    origin: str,
    listing: Sequence[str],
    fetch: Callable[[str], IO[bytes]],
    names: Sequence[str],
    overwrite: bool,
    pin: bool = True,
) -> list[str]:
    """Without `pin`, a bundle that this release or an earlier one shipped gives way to upgrades."""
    paths = (path for path in map(PurePosixPath, listing) if path.name == MANIFEST)
    found = [str(path.parent) for path in paths if len(path.parts) in (2, 3)]
    if missing := [name for name in names if name not in found] or ["any bundle"] * (not found):
        raise BundleError(
            f"{origin} does not have {', '.join(missing)}. It has: {', '.join(found) or 'none'}."
        )
    installed = []
    with store.installing() as staging:
        for index, name in enumerate(dict.fromkeys(names or found)):
            bundle = _copied(origin, listing, fetch, name, staging / str(index))
            manifest, further = bundle.manifest, "/" in name
            if not overwrite:
                _check_replaceable(store, manifest, origin)
            pinned = not further and (pin or manifest.pinned or not _is_released(bundle))
            if pinned != manifest.pinned:
                replace(manifest, pinned=pinned).write(bundle.folder)
            installed.append(str(manifest.id) if further else manifest.name)
    return installed


def _copied(
    origin: str, listing: Sequence[str], fetch: Callable[[str], IO[bytes]], name: str, folder: Path
) -> Bundle:
    with fetch(f"{name}/{MANIFEST}") as file:
        content = file.read(_MAX_MANIFEST_BYTES)
    manifest = Manifest.parse(content, f'Bundle "{name}" of {origin}')
    if manifest.networks and not manifest.assembled_from:
        raise BundleError(
            f'Bundle "{name}" of {origin} is not assembled. '
            'Use "memeapp bundles export" to make finished ones.'
        )
    folder.mkdir()
    for file_name, digest in manifest.files.items():
        if f"{name}/{file_name}" not in listing:
            raise BundleError(
                f"{origin} is damaged: {name}/{file_name} is missing. Nothing was installed."
            )
        with fetch(f"{name}/{file_name}") as file, (folder / file_name).open("wb") as copy:
            shutil.copyfileobj(file, copy, 1 << 20)
        if sha256(folder / file_name) != digest:
            raise BundleError(
                f"{origin} is damaged: {name}/{file_name} does not match its checksum. "
                "Nothing was installed."
            )
    (folder / MANIFEST).write_bytes(content)
    return Bundle(folder, manifest)


def _check_replaceable(store: Store, offered: Manifest, origin: str) -> None:
    """A user's own bundle may be their only copy of what they labelled and fitted."""
    name, is_shipped = offered.name, recipe(offered.name) is not None

    def is_lost(old: Bundle) -> bool:
        ours = old.manifest
        if ours.files.items() <= offered.files.items() and ours.settings == offered.settings:
            return False
        return not is_shipped or (ours.id == offered.id and ours.pinned and not _is_released(old))

    try:
        loses = any(map(is_lost, store.versions(name)))
    except BundleError:  # its manifest is damaged, and its labels may not be
        loses = not is_shipped
    if loses:
        raise BundleError(
            f'{origin} would replace your own bundle "{name}" with another, so nothing was '
            "installed. To replace it, pass --overwrite."
        )


def _is_released(bundle: Bundle) -> bool:
    name, version = bundle.manifest.id
    ours = recipe(name)
    return bool(ours and (is_older(version, ours.manifest.version) or as_shipped(bundle)))


@contextmanager
def _hub_errors(repo: str) -> Iterator[None]:
    from huggingface_hub.utils import httpx

    try:
        yield
    except (OSError, ValueError, httpx.HTTPError) as error:
        reason = " ".join(str(error).split())[:300]
        raise BundleError(
            f"The Hub did not serve {repo}: {reason} If it is private, "
            'set HF_TOKEN or run "hf auth login".'
        ) from error


def _repo_card(repo: str) -> str:
    return (
        "---\nlibrary_name: onnx\nlicense: other\ntags: [memeapp, onnx]\n---\n# memeapp bundles\n\n"
        f"Install them with `memeapp bundles pull --from {repo}`. Each folder's README gives that "
        "bundle's data, scores, limits and terms; most are for research only.\n"
    )
