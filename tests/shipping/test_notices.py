import runpy
from importlib import metadata

from tests.samples import ROOT

NOTICES = runpy.run_path(str(ROOT / "packaging/desktop/notices.py"))


def notices_of(package, work):
    """For a build that holds this package, listed as PyInstaller lists it."""
    entries = [(str(file), str(file.locate()), "DATA") for file in metadata.files(package)]
    (work / "PYZ-00.toc").write_text(repr(("PYZ-00.pyz", [("namespace", "-", "PYMODULE")])))
    (work / "COLLECT-00.toc").write_text(repr((entries,)))
    return NOTICES["notices"](NOTICES["packed_files"](work))


def test_the_notices_hold_the_terms_of_what_is_inside_and_no_others(tmp_path):
    text = notices_of("pi-heif", tmp_path)
    assert all(words in text for words in ("Python 3.", "libde265", "LGPLv3"))
    assert not any(words in text for words in ("holds GPL code", "x265", "gradio"))


def test_gpl_code_is_declared_first(tmp_path):
    assert "holds GPL code: libx265" in notices_of("pillow-heif", tmp_path)[:200]
