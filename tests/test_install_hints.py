import pickle
import shlex
import sys

import pytest

from memeapp import Analyzer, MemeappError
from memeapp.schema import install_hints
from memeapp.schema.errors import MissingExtraError
from tests.samples import needs_tesseract


def test_the_command_names_this_python_and_the_extras_packages_alone(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my apps/.venv/bin/python")
    words = shlex.split(str(MissingExtraError("dlib", "cdel")).partition("again: ")[2])
    assert words[:4] == ["/my apps/.venv/bin/python", "-m", "pip", "install"]
    assert [word[:4] for word in words[4:]] == ["dlib", "face"]


def test_a_version_bound_is_not_a_redirection_on_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", r"C:\memeapp\python.exe")
        patch.setattr(install_hints.os, "name", "nt")
        command = install_hints.pip_command("install", "ray[data]>=2")
    assert command == r'C:\memeapp\python.exe -m pip install "ray[data]>=2"'


def test_the_stand_alone_build_offers_no_command_that_cannot_work(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    message = str(MissingExtraError("Ray", "ray"))
    assert "stand-alone build" in message
    assert "-m pip" not in message


def test_a_shared_app_gives_the_command_on_its_console_alone(monkeypatch, capsys):
    monkeypatch.setattr(sys, "executable", "/home/owner/python")
    monkeypatch.setattr(install_hints, "console_only", True)
    message = str(MissingExtraError("Ray", "ray"))
    assert message.startswith("Ray is not installed") and "/home" not in message
    assert "/home/owner/python -m pip install" in capsys.readouterr().err


def test_the_error_crosses_between_processes():
    error = MissingExtraError("Ray", "ray")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def refusal(**options):
    with pytest.raises(MemeappError) as caught:
        Analyzer(only="text", ocr="tesseract", **options)
    return str(caught.value)


def test_a_missing_program_is_not_blamed_on_the_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert refusal().startswith("The Tesseract program is not installed")
    assert "pip" not in refusal()
    monkeypatch.setitem(sys.modules, "pytesseract", None)
    assert all(words in refusal() for words in ("Nor is the Tesseract program", "-m pip install"))


@needs_tesseract
def test_missing_language_data_is_named(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    assert "apt install tesseract-ocr-chi-sim" in refusal(ocr_languages=["eng", "chi_sim"])
    assert "apt install" not in refusal(ocr_languages=["x; reboot"])
