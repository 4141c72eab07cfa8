import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.parser import parse_model

from memeapp.runtime.attention import unfused
from memeapp.runtime.devices import CPU


def attention(more):
    return parse_model(f"""<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
        g (float[B,L,4] q, float[B,L,4] x, float[B,L,4] v, int32[B,L] mask, float[B,1,L,L] bias)
        => (float[B,L,4] y) <float[4] shift = {{1, 2, 3, 4}}> {{
            k = Add(x, shift)
            y = com.microsoft.MultiHeadAttention<num_heads = 2>(q, k, v{more})
        }}""")


@pytest.mark.parametrize("more", ["", ', "", mask', ', "", "", bias'])
@given(batch=st.integers(1, 3), tokens=st.integers(1, 40))
def test_plain_operators_give_what_the_fused_one_does(more, batch, tokens):
    rng, plain = np.random.default_rng(tokens), unfused(attention(more))
    feed = {name: rng.standard_normal((batch, tokens, 4), np.float32) for name in "qxv"}
    feed["bias"] = rng.standard_normal((batch, 1, tokens, tokens), np.float32)
    feed["mask"] = (np.arange(tokens) <= rng.integers(tokens, size=(batch, 1))).astype(np.int32)
    ours, theirs = (
        CPU.session(m.SerializeToString()).run(None, feed) for m in (plain, attention(more))
    )
    assert not any(node.domain for node in plain.graph.node)
    assert ours[0] == pytest.approx(theirs[0], abs=1e-4)
