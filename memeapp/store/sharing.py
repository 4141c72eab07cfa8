"""Carries finished bundles between machines: through a Hub repo, a folder, or one ZIP file.

All three hold a folder for each bundle. A bundle is data: only the files that its manifest
names are taken, and each is checked before any bundle is installed.
"""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from memeapp.runtime.files import replacing
from memeapp.schema.errors import BundleError
from memeapp.store.manifest import MANIFEST, Bundle, Manifest, check_name, sha256
from memeapp.store.store import CHOSEN, Store

MAX_ARCHIVE_BYTES = 20_000_000_000
_MAX_MANIFEST_BYTES = 5_000_000


def export_archive(bundles: Sequence[Bundle], path: Path) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, file in _files(bundles):
            archive.write(file, name)


def import_archive(store: Store, path: Path) -> list[str]:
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
            return _install(store, str(path), archive.namelist(), archive.open, ())
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BundleError(f"{path} is not a readable bundle archive: {error}") from error


def pull_from(store: Store, origin: str, names: Sequence[str]) -> list[str]:
    """`origin` is a folder of bundles, one bundle's folder, or REPO[@REVISION] on the Hub."""
    if (folder := Path(origin)).is_dir():
        if (folder / MANIFEST).exists():
            folder, names = folder.resolve().parent, [folder.resolve().name]
        listing = [path.relative_to(folder).as_posix() for path in folder.glob("*/*")]
        return _install(store, origin, listing, lambda name: (folder / name).open("rb"), names)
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
            store, origin, [file.rfilename for file in info.siblings or ()], fetch, names
        )
    finally:
        shutil.rmtree(downloads, ignore_errors=True)


def push(bundles: Sequence[Bundle], repo: str, public: bool) -> str:
    """Publish in one commit, and return its revision. A new repo is private unless `public`."""
    from huggingface_hub import CommitOperationAdd, HfApi

    operations = [CommitOperationAdd(name, file) for name, file in _files(bundles)]
    api = HfApi()
    with _hub_errors(repo):
        repo = api.create_repo(repo, private=not public, exist_ok=True).repo_id
        if not api.file_exists(repo, "README.md"):
            operations.append(CommitOperationAdd("README.md", _repo_card(repo).encode()))
        return str(
            api.create_commit(repo, operations, commit_message="Publish memeapp bundles").oid
        )


def _files(bundles: Sequence[Bundle]) -> Iterator[tuple[str, Path]]:
    for bundle in bundles:
        yield f"{bundle.manifest.name}/{MANIFEST}", bundle.folder / MANIFEST
        for name in bundle.manifest.files:
            yield f"{bundle.manifest.name}/{name}", bundle.file(name)


def _install(
    store: Store,
    origin: str,
    listing: Sequence[str],
    fetch: Callable[[str], IO[bytes]],
    names: Sequence[str],
) -> list[str]:
    found = [path.parts[0] for path in map(PurePosixPath, listing) if path.parts[1:] == (MANIFEST,)]
    if missing := [name for name in names if name not in found] or ["any bundle"] * (not found):
        raise BundleError(
            f"{origin} does not have {', '.join(missing)}. It has: {', '.join(found) or 'none'}."
        )
    installed = []
    with store.installing() as staging:
        for name in dict.fromkeys(names or found):
            with fetch(f"{name}/{MANIFEST}") as file:
                manifest = Manifest.parse(
                    file.read(_MAX_MANIFEST_BYTES), f'Bundle "{name}" of {origin}'
                )
            if manifest.networks and not manifest.assembled_from:
                raise BundleError(
                    f'Bundle "{name}" of {origin} is not assembled. '
                    'Use "memeapp bundles export" to make finished ones.'
                )
            folder = staging / check_name(name)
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
            # It was chosen by hand, so a later release must not swap it for its own.
            (folder / MANIFEST).write_text(
                replace(manifest, assembled_from=CHOSEN).to_json(), encoding="utf-8"
            )
            installed.append(manifest.name)
    return installed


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
