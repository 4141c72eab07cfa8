"""The licences of everything that PyInstaller put into a build."""

import ast
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|copyright", re.I)
_GPL_LIBRARY = re.compile(r"lib(x264|x265|readline|gdbm)\b")
_LIBRARY = re.compile(r"\.(so[.\d]*|dylib|dll)$")
_RULE = "=" * 80


def packed_files(work: Path) -> set[Path]:
    """Where each file of the build came from, by PyInstaller's own tables of contents."""
    tocs = (work / "PYZ-00.toc", work / "COLLECT-00.toc")
    tables = (ast.literal_eval(toc.read_text("utf-8"))[-1] for toc in tocs)
    origins = {Path(origin) for table in tables for _, origin, _ in table if origin}
    return {path.resolve() for path in origins if path.is_absolute() and path.is_file()}


def gpl_libraries(files: Iterable[Path]) -> list[str]:
    return sorted({path.name for path in files if _GPL_LIBRARY.match(path.name)})


def notices(files: set[Path]) -> str:
    sections, unclaimed = [_python()], set(files)
    for package in sorted(metadata.distributions(), key=lambda package: package.name.lower()):
        own = {Path(str(package.locate_file(file))).resolve() for file in package.files or []}
        # PyInstaller's bootloader is the executable itself.
        if own & unclaimed or package.name.lower() == "pyinstaller":
            sections.append(_package(package, own & files, own))
            unclaimed -= own
    python = Path(sysconfig.get_path("platstdlib", vars={"platbase": sys.base_prefix})).resolve()
    sections += [
        _system_library(path)
        for path in sorted(unclaimed)
        if _LIBRARY.search(path.name) and not path.is_relative_to(python)
    ]
    opening = "This build holds the software below. NOTICE.md has the terms of the models."
    if gpl := gpl_libraries(files):
        opening += (
            f"\n\nIt holds GPL code: {', '.join(gpl)}. Whoever passes this build on must meet "
            "the GPL's terms (https://www.gnu.org/licenses/), which include offering the source."
        )
    return f"\n\n{_RULE}\n".join([opening, *sections]) + "\n"


def _package(package: metadata.Distribution, packed: set[Path], own: set[Path]) -> str:
    fields = package.metadata.json
    classified = [c.split(" :: ")[-1] for c in fields.get("classifier", []) if "License ::" in c]
    licence = fields.get("license_expression") or fields.get("license") or ", ".join(classified)
    lines = [f"{package.name} {package.version}", f"Licence: {licence or 'see below'}"]
    lines += fields.get("project_url", [])
    if libraries := sorted(
        p.name for p in packed if _LIBRARY.search(p.name) and p.name[:3] == "lib"
    ):
        lines.append(f"Libraries inside: {', '.join(libraries)}")
    texts = [
        _read(path)
        for path in sorted(own)
        if _LICENCE_FILE.search(path.name) and path.suffix not in (".py", ".pyc") and path.is_file()
    ]
    return "\n\n".join(["\n".join(lines), *dict.fromkeys(texts)])


def _python() -> str:
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    texts = [_read(path) for place in places for path in place.glob("LICENSE.txt")]
    return "\n\n".join([f"Python {sys.version.split()[0]}\nLicence: PSF-2.0", *texts[:1]])


def _system_library(path: Path) -> str:
    """Debian and its kin keep each package's terms in a known place."""
    owner = ""
    if shutil.which("dpkg"):
        found = subprocess.run(["dpkg", "-S", path.name], capture_output=True, text=True)
        owner = found.stdout.partition(":")[0]
    terms = Path("/usr/share/doc", owner, "copyright")
    text = (
        _read(terms)
        if owner and terms.exists()
        else "It has the terms that it was installed under."
    )
    return f"{path.name}, from the system or the Python that made this build\n\n{text}"


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace").strip()
