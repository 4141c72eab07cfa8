import os
import re

import pytest

from memeapp.runtime.files import replacing


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with replacing(pipe) as scratch:
            scratch.write_text("new")
        assert (reader.read(), pipe.is_fifo()) == ("new", True)


@pytest.mark.parametrize("name", ["", "missing/file"])
def test_a_place_that_takes_no_file_is_named_before_any_work(tmp_path, name):
    with pytest.raises(OSError, match=f"^{re.escape(str(tmp_path / name))} is .*folder"):
        replacing(tmp_path / name).__enter__()
