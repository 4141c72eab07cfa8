import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from memeapp.batch.formats import read_results
from tests.samples import MEMEAPP, card

_CLUSTER = """
import sys
from ray.cluster_utils import Cluster
node = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(True, head_node_args=node | {"include_dashboard": False})
cluster.add_node(**node, num_gpus=1)  # one that ONNX Runtime cannot use, as on an Apple laptop
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory(
        ignore_cleanup_errors=True
    ) as scratch:  # sockets need a short path
        monkeypatch.setenv("RAY_TMPDIR", scratch)
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", _CLUSTER], **pipes) as process:
            yield process.stdout.readline().strip(), psutil.Process(process.pid)


def test_two_nodes_give_the_plain_results_though_a_worker_is_killed(cli, cluster, tmp_path):
    (address, nodes), out = cluster, tmp_path / "ray.parquet"
    (folder := tmp_path / "memes").mkdir()
    for index in range(160):
        card(f"MEME NUMBER {index}").save(folder / f"{index:03}.png")
    arguments = ["analyze", folder, "--only", "text", "-o"]
    with subprocess.Popen([*MEMEAPP, *arguments, out, "--ray", address]) as run:
        growing = Path(f"{out}.partial.jsonl")
        while run.poll() is None and not (growing.exists() and growing.stat().st_size):
            time.sleep(0.02)
        workers = [
            p for p in nodes.children(recursive=True) if "Worker" in "".join(p.cmdline()[:1])
        ]
        assert len(workers) == 2
        os.kill(workers[0].pid, signal.SIGKILL)
    assert run.returncode == 0
    cli(*arguments, tmp_path / "plain.parquet")
    assert list(read_results(out)) == list(read_results(tmp_path / "plain.parquet"))
