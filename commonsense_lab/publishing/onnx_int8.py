"""Rewrite an ONNX graph so that its linear layers multiply 8-bit integers. Only standard operators are used.

Each token is rounded on a scale of its own. ONNX Runtime's own quantizer takes one scale for a whole batch, so that a
statement's probability would depend on its neighbours.

A transformer has a few channels that are always far larger than the rest, and would use up that scale. So each channel
is first centred, and its spread is shared between the token and the weights (as in SmoothQuant, Xiao et al. 2023).
The weights and the bias are changed to undo both, so only the rounding alters a result.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

_LEAST_WIDTH = 32  # A head's two logits keep their precision.
_ZERO = np.uint8(128)  # The fast kernels take unsigned tokens, and this byte stands for 0.
_TINY = 1e-12

_Moments: TypeAlias = tuple[np.ndarray, np.ndarray]  # the mean and the standard deviation of each channel
Observe: TypeAlias = Callable[[ir.Model], Iterable[Sequence[np.ndarray]]]  # the outputs, for each of some batches


@dataclass(frozen=True)
class _Linear:
    node: ir.Node
    weights: np.ndarray  # (inputs, outputs)
    bias: np.ndarray | float


def round_to_8_bits(model: ir.Model, observe: Observe) -> int:
    """Change the graph in place, and return how many layers were rounded. `observe` runs it on usual statements."""
    readers: dict[ir.Value, list[_Linear]] = defaultdict(list)  # A query, a key and a value share their input.
    for node in model.graph:
        if (linear := _as_linear(node)) and min(linear.weights.shape) >= _LEAST_WIDTH:
            readers[node.inputs[0]].append(linear)
    # A layer that narrows follows an activation function, whose large values belong to tokens and not to channels.
    dense = [source for source, (first, *_) in readers.items() if first.weights.shape[0] <= first.weights.shape[1]]
    moments = dict(zip(dense, _moments(model, dense, observe), strict=True))
    for source, linears in readers.items():
        _round_layers(_Builder(model.graph, linears[0].node), source, linears, moments.get(source))
    _halve_embeddings(model.graph)
    RemoveUnusedNodesPass()(model)
    return sum(map(len, readers.values()))


def rounded_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return integers of the same shape, (inputs, outputs), and a scale for each output.

    A CPU without VNNI adds the products of two neighbouring inputs in 16 bits, and silently clips that sum. A token's
    byte goes up to 255, so the two weights may add up to 128 at most. Rounding them can add 1.
    """
    pairs = np.add.reduceat(weights, range(0, len(weights), 2))
    scales = np.maximum(np.abs(np.vstack([weights, pairs])).max(axis=0), _TINY) / 127
    return np.rint(weights / scales).astype(np.int8), scales


class _Builder:
    """Adds nodes to a graph, just before one of its own."""

    def __init__(self, graph: ir.Graph, before: ir.Node) -> None:
        self.graph, self.before = graph, before

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> ir.Value:
        values = [each if isinstance(each, ir.Value) else self._constant(each) for each in inputs]
        node = ir.node(operator, values, attributes)
        node.outputs[0].name = f"int8_{len(self.graph)}"
        self.graph.insert_before(self.before, node)
        return node.outputs[0]

    def _constant(self, numbers: Any) -> ir.Value:
        array, name = np.asarray(numbers), f"int8_constant_{len(self.graph.initializers)}"
        tensor = ir.tensor(array.astype(np.float32) if array.dtype == np.float64 else array, name=name)
        value = ir.Value(name=name, shape=tensor.shape, type=ir.TensorType(tensor.dtype), const_value=tensor)
        self.graph.register_initializer(value)
        return value


def _round_layers(builder: _Builder, source: ir.Value, linears: Sequence[_Linear], moments: _Moments | None) -> None:
    """Replace layers that read the same tokens."""
    add, width = builder.add, len(linears[0].weights)
    mean, factors = np.zeros(width), np.ones(width)
    if moments:
        mean, spread = moments
        sizes = np.sqrt(np.square(np.hstack([each.weights for each in linears])).mean(axis=1))
        factors = np.sqrt(_floored(sizes) / _floored(spread))
        source = add("Mul", add("Sub", source, mean), factors)
    largest = add("ReduceMax", add("Abs", source), np.array([-1]))
    steps = add("Div", add("Max", largest, _TINY), 127.0)
    tokens = add("QuantizeLinear", add("Mul", source, add("Reciprocal", steps)), 1.0, _ZERO)
    for linear in linears:
        weights, scales = rounded_weights(linear.weights / factors[:, None])
        sums = add("Cast", add("MatMulInteger", tokens, weights, _ZERO), to=ir.DataType.FLOAT)
        result = add("Add", add("Mul", add("Mul", sums, scales), steps), linear.bias + mean @ linear.weights)
        linear.node.outputs[0].replace_all_uses_with(result)


def _as_linear(node: ir.Node) -> _Linear | None:
    if node.op_type not in ("Gemm", "MatMul"):
        return None
    stored = [ir.convenience.get_const_tensor(value) for value in node.inputs[1:] if value is not None]
    settings = {"alpha": 1, "beta": 1, "transA": 0} | {name: each.value for name, each in node.attributes.items()}
    is_plain = (settings["alpha"], settings["beta"], settings["transA"]) == (1, 1, 0)
    if not is_plain or any(each is None for each in stored) or len(stored[0].shape) != 2:
        return None
    weights, *bias = (each.numpy() for each in stored)
    return _Linear(node, weights.T if settings.get("transB") else weights, bias[0] if bias else 0.0)


def _moments(model: ir.Model, values: Iterable[ir.Value], observe: Observe) -> list[_Moments]:
    """Make the values outputs of the graph for a while, and sum them up batch by batch."""
    own, totals = len(model.graph.outputs), defaultdict[int, Any](float)
    model.graph.outputs.extend(values)
    for outputs in observe(model):
        for place, output in enumerate(outputs[own:]):
            tokens = output.reshape(-1, output.shape[-1]).astype(np.float64)
            totals[place] += np.stack([np.ones_like(tokens), tokens, np.square(tokens)]).sum(axis=1)
    while len(model.graph.outputs) > own:
        model.graph.outputs.pop()
    return [
        (sums / count, np.sqrt(np.maximum(squares / count - np.square(sums / count), 0)))
        for count, sums, squares in totals.values()
    ]


def _floored(sizes: np.ndarray) -> np.ndarray:
    """A channel that the usual statements leave idle must not be blown up, since other statements may use it."""
    return np.maximum(sizes, max(float(np.median(sizes)), _TINY))


def _halve_embeddings(graph: ir.Graph) -> None:
    """Store tables in 16 bits. After rounding they are most of the file, and they cost no time."""
    for node in [node for node in graph if node.op_type == "Gather" and node.inputs[0].is_initializer()]:
        if (table := node.inputs[0].const_value).dtype == ir.DataType.FLOAT:
            builder = _Builder(graph, node)
            rows = builder.add("Gather", table.numpy().astype(np.float16), node.inputs[1], **node.attributes)
            node.outputs[0].replace_all_uses_with(builder.add("Cast", rows, to=ir.DataType.FLOAT))
