"""A bundle: a folder of data files, described and checksummed by its manifest."""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, StringConstraints

from memeapp.schema.errors import BundleError
from memeapp.schema.features import BundleId
from memeapp.schema.migrations import BUNDLE_FORMAT, migrated_manifest
from memeapp.schema.validation import model, parsed, plain

MANIFEST = "manifest.json"
LABELS = "labels.csv"  # in an adapted bundle: what it was fitted to
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
Settings = TypeVar("Settings")


def is_plain_name(name: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name))


def check_name(name: str) -> str:
    if not is_plain_name(name):
        raise BundleError(
            f"{name!r} cannot name a bundle or a file in one: it could lead out of the bundle's "
            "folder. Use letters, digits, dots, hyphens and underscores."
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]
Version = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9.+_-]{0,99}$")]


@model
class Source:
    """A publisher's file, from a Hub repo at a commit or from inside a wheel."""

    file: str
    sha256: str
    size: int
    hub: str | None = None
    revision: str | None = None
    offset: int = 0  # on the Hub, only `size` bytes from here are fetched
    wheel: str | None = None
    keep: bool = False  # the finished bundle needs the file itself
    width: int | None = None  # it is a table of float32 rows, which the finished bundle keeps small


@model
class Manifest:
    name: Name
    version: Version
    kind: Literal["stage", "heads", "paper"]  # the last two are methods
    summary: str
    licence: str
    format: int = BUNDLE_FORMAT
    training_data: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # labels, thresholds, preprocessing
    requires: dict[Name, Version] = field(default_factory=dict)  # the bundles it was fitted on
    networks: dict[Name, list[str]] = field(default_factory=dict)  # each one's builds: cpu, gpu
    sources: dict[str, Source] = field(default_factory=dict)
    files: dict[Name, str] = field(default_factory=dict)  # name to SHA-256
    assembled_from: str | None = None  # fingerprint of the shipped bundle, if pulled from that
    pinned: bool = False  # the user installed it by hand, so no release swaps it for its own

    @classmethod
    def parse(cls, content: bytes, origin: str) -> "Manifest":
        try:
            stored = json.loads(content)
            if stored["format"] > BUNDLE_FORMAT:
                raise BundleError(
                    f"{origin} has bundle format {stored['format']}, and this memeapp reads up to "
                    f"{BUNDLE_FORMAT}. Upgrade memeapp."
                )
            return parsed(cls, migrated_manifest(stored))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise BundleError(f"{origin} has a damaged manifest ({error!r}).") from error

    def to_json(self) -> str:
        return json.dumps(plain(self), indent=1) + "\n"

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.to_json(), encoding="utf-8", newline="\n")

    @property
    def id(self) -> BundleId:
        return BundleId(self.name, self.version)

    @property
    def required(self) -> dict[str, BundleId]:
        return {name: BundleId(name, version) for name, version in self.requires.items()}

    @property
    def fingerprint(self) -> str:
        """Changes whenever the bundle's answers can; a reworded card leaves it alone."""
        files = {name: digest for name, digest in self.files.items() if name != "README.md"}
        sources = [source.sha256 for source in self.sources.values()]
        parts = json.dumps([self.version, files, sources, self.settings], sort_keys=True)
        return hashlib.sha256(parts.encode()).hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        try:
            content = (folder / MANIFEST).read_bytes()
        except OSError as error:
            raise BundleError(f"{folder} is not a bundle: it has no {MANIFEST}.") from error
        return cls(folder, Manifest.parse(content, f"The bundle in {folder}"))

    @classmethod
    def seal(cls, folder: Path, manifest: Manifest) -> "Bundle":
        """Checksum what is in the folder, and write its manifest."""
        files = {
            path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != MANIFEST
        }
        manifest = replace(manifest, files=files)
        manifest.write(folder)
        return cls(folder, manifest)

    @property
    def settings(self) -> dict[str, Any]:
        return self.manifest.settings

    def settings_as(self, kind: type[Settings]) -> Settings:
        """The settings that one of our models declares, checked."""
        try:
            return parsed(kind, self.settings)
        except ValueError as error:
            raise BundleError(
                f'Bundle "{self.manifest.name}" has damaged settings ({error}).'
            ) from error

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def file(self, name: str) -> Path:
        """The path of one of its files, checked first: damaged weights would answer wrongly."""
        path = self.folder / name
        if not path.is_file() or sha256(path) != self.manifest.files.get(name):
            fault = "does not match its checksum" if path.is_file() else "is missing"
            advice = f"Install it again from where you got it, or remove {self.folder}"
            if self.manifest.assembled_from and not self.manifest.pinned:
                advice = f'Run "memeapp bundles pull {self.manifest.name}"'
            raise BundleError(
                f'Bundle "{self.manifest.name}" is damaged: {name} {fault}. {advice}.'
            )
        return path

    def verify(self) -> None:
        for name in self.manifest.files:
            self.file(name)


def own_version(data: bytes) -> str:
    """A version for a user's own bundle, which tells two fits under one name apart."""
    return f"1.0.0+{hashlib.sha256(data).hexdigest()[:8]}"


def is_older(version: str, other: str) -> bool:
    ours, theirs = ([*map(int, re.findall(r"\d+", v.partition("+")[0]))] for v in (version, other))
    return ours < theirs


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
