"""Rewrite an ONNX graph so that its linear layers multiply 8-bit integers. Only standard operators are used.

Each token is rounded on a scale of its own. ONNX Runtime's own quantizer takes one scale for a whole batch, so that a
statement's probability would depend on its neighbours.

A transformer has a few channels that are far larger than the rest, and would use up that scale. So each channel may
first be centred, and its spread shared between the token and the weights (as in SmoothQuant, Xiao et al. 2023). The
weights and the bias are changed to undo both. What helps one layer harms another, so each takes the way that loses
least on some usual statements.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
import onnx_ir as ir
from numpy.linalg import norm
from onnx_ir.passes.common import RemoveUnusedNodesPass

_LEAST_WIDTH = 32  # A head's two logits keep their precision.
_STEPS = 255  # of a token's unsigned bytes
_TINY = 1e-12
_STRENGTHS = (0, 0.25, 0.5)  # how much of a channel's spread is moved into the weights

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
    for (source, linears), usual in zip(readers.items(), _observed(model, readers, observe), strict=True):
        _round_layers(_Builder(model.graph, linears[0].node), source, linears, usual)
    _halve_embeddings(model.graph)
    RemoveUnusedNodesPass()(model)
    return sum(map(len, readers.values()))


def _weight_steps(weights: np.ndarray) -> np.ndarray:
    """Return the size of a step for each output. `weights` is (inputs, outputs).

    A CPU without VNNI adds the products of two neighbouring inputs in 16 bits, and silently clips that sum. A token's
    byte goes up to 255, so the two weights may add up to 128 at most. Rounding them can add 1.
    """
    pairs = weights[:-1:2] + weights[1::2]
    return np.maximum(np.abs(weights).max(axis=0), np.abs(pairs).max(axis=0, initial=_TINY)) / 127


def _best_conditioning(usual: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what to subtract from each channel, and what then to multiply it by.

    Rounding adds noise in proportion to its step. The token's noise is multiplied by the weights, and theirs by it.
    """
    sizes, ways = norm(weights, axis=1), []
    ratios = _floored(sizes) / _floored(usual.std(axis=0))
    for factors in (ratios**strength for strength in _STRENGTHS):
        weight_size, weight_step = norm(sizes / factors), norm(_weight_steps(weights / factors[:, None]))
        for centre in (np.zeros_like(factors), np.median(usual, axis=0)):
            tokens = (usual - centre) * factors
            noise = np.hypot(np.ptp(tokens, axis=1) / _STEPS * weight_size, norm(tokens, axis=1) * weight_step)
            # The logarithm keeps a few huge tokens, such as the separator, from deciding for all.
            ways.append((np.log(noise + _TINY).mean(), centre, factors))
    return min(ways, key=itemgetter(0))[1:]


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


def _round_layers(builder: _Builder, source: ir.Value, linears: Sequence[_Linear], usual: np.ndarray) -> None:
    """Replace layers that read the same tokens."""
    add = builder.add
    centre, factors = _best_conditioning(usual, np.hstack([each.weights for each in linears]))
    source = add("Sub", source, centre) if centre.any() else source
    source = add("Mul", source, factors) if (factors != 1).any() else source
    # A token's bytes count the steps from its lowest value. After an activation function, that is nearly 0.
    lowest, highest = (add(operator, source, np.array([-1])) for operator in ("ReduceMin", "ReduceMax"))
    steps = add("Div", add("Max", add("Sub", highest, lowest), _TINY), float(_STEPS))
    tokens = add("QuantizeLinear", add("Mul", add("Sub", source, lowest), add("Reciprocal", steps)), 1.0, np.uint8(0))
    for linear in linears:
        scales = _weight_steps(scaled := linear.weights / factors[:, None])
        weights = np.rint(scaled / scales)
        sums = add("Cast", add("MatMulInteger", tokens, weights.astype(np.int8)), to=ir.DataType.FLOAT)
        products = add("Add", add("Mul", sums, steps), add("Mul", lowest, weights.sum(axis=0)))
        result = add("Add", add("Mul", products, scales), linear.bias + centre @ linear.weights)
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


def _observed(model: ir.Model, values: Iterable[ir.Value], observe: Observe) -> list[np.ndarray]:
    """Return each value as (tokens, channels). For that, they are outputs of the graph for a while."""
    own = len(model.graph.outputs)
    model.graph.outputs.extend(values)
    batches = [[each.reshape(-1, each.shape[-1]) for each in outputs[own:]] for outputs in observe(model)]
    while len(model.graph.outputs) > own:
        model.graph.outputs.pop()
    return [np.vstack(parts) for parts in zip(*batches, strict=True)]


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
