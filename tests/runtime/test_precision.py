import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper
from onnx.parser import parse_model

from memeapp.runtime.devices import CPU
from memeapp.runtime.precision import ON_BYTES, for_cpu

STEM = """stem (float[1,8,H,W] x) => (float[1,8,A,B] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, first, first_bias)  b = Relu(a)
    pooled = MaxPool <kernel_shape = [2, 2], pads = [0, 0, 1, 1]> (b)
    both = Concat <axis = 1> (pooled, b)
    c = Conv <strides = [2, 2]> (both, second, second_bias)  y = Relu(c)
}"""
SHAPES = {"first": (8, 8, 3, 3), "first_bias": 8, "second": (8, 16, 1, 1), "second_bias": 8}


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), height=st.integers(2, 12), width=st.integers(2, 12))
def test_a_run_on_bytes_answers_as_floats_do(seed, height, width):
    random = np.random.default_rng(seed)
    model = parse_model(f'<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]> {STEM}')
    for name, shape in SHAPES.items():
        values = random.uniform(-0.06, 0.06, shape) * (1 if name == "first" else 3)
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    for node in model.graph.node:
        node.doc_string = "" if node.op_type == "Relu" else ON_BYTES
    model.graph.node.add(op_type="Identity", input=["y"], output=["answer"])
    model.graph.output[0].name = "answer"
    built, feed = for_cpu(model), {"x": random.uniform(-1, 1, (1, 8, height, width)).astype("f")}
    assert "Conv" not in {node.op_type for node in built.graph.node}
    found, expected = (
        CPU.session(m.SerializeToString()).run(None, feed)[0] for m in (built, model)
    )
    assert expected.max() > 0.05
    assert abs(found - expected).max() < 0.01
