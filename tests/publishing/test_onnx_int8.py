"""The 8-bit product, on graphs of one layer, against NumPy."""

import numpy as np
import onnx_ir as ir
import onnxruntime
import pytest

from commonsense_lab.publishing.onnx_int8 import round_to_8_bits


def run(model, tokens):
    session = onnxruntime.InferenceSession(ir.to_proto(model).SerializeToString())
    return session.run(None, {"x": tokens.astype(np.float32)})


def rounded_layer(weights, usual):
    x = ir.val("x", ir.DataType.FLOAT, ["tokens", len(weights)])
    stored = ir.val("weights", const_value=ir.tensor(weights.astype(np.float32), name="weights"))
    product = ir.node("MatMul", [x, stored])
    last = ir.node("Identity", product.outputs, outputs=[ir.val("y", ir.DataType.FLOAT)])
    graph = ir.Graph([x], last.outputs, nodes=[product, last], initializers=[stored], opset_imports={"": 20}, name="g")
    model = ir.Model(graph, ir_version=10)
    assert round_to_8_bits(model, lambda observed: [run(observed, usual)]) == 1
    return model


@pytest.mark.parametrize("pair", [(1, 1), (-1, -1), (1, -1), (1, 0.3)])
def test_the_largest_products_are_not_clipped(pair):
    """On a CPU without VNNI, weights of all 8 bits would fail this."""
    weights, tokens = np.tile(np.array(pair)[:, None], (32, 32)), np.tile([[1, 1], [1, -1], [-1, 1], [0, 0]], 32)
    [found] = run(rounded_layer(weights, tokens), tokens)
    assert found == pytest.approx(tokens @ weights, abs=1)


def test_channels_that_are_always_large_do_not_drown_the_others():
    random = np.random.default_rng(0)
    weights, (usual, tokens) = random.normal(size=(64, 64)), random.normal(size=(2, 200, 64))
    for each in (usual, tokens):
        each[:, 5] += 100
        each[:, 9] *= 30
    weights[9] /= 30
    [found] = run(rounded_layer(weights, usual), tokens)
    assert (found - tokens @ weights).std() < 0.05 * (tokens @ weights).std(axis=0).mean()


def test_a_token_does_not_depend_on_the_others_of_its_batch():
    random = np.random.default_rng(0)
    tokens = random.normal(size=(4, 64)) * np.array([[1], [1000], [0.01], [5]])
    model = rounded_layer(random.normal(size=(64, 32)), tokens)
    assert np.array_equal(run(model, tokens)[0], np.vstack([run(model, token[None])[0] for token in tokens]))
