"""How a model's weights were held, where that was not in full on one device."""

from collections.abc import Mapping
from typing import Any

from ..statistics import percent, rounded
from .findings import Findings


def weights_findings(weights: Mapping[str, Any]) -> Findings:
    kind = f"quantized ({weights['quantization']})" if weights["quantization"] else "unquantized"
    if weights["trained_over"]:
        kind = f"trained over 4 bits ({weights['trained_over']}), and scored as they are stored"
    total = sum(weights["bytes"].values())
    places = ", ".join(
        f"{percent(size / total, 0)} {'' if place == 'offloaded' else 'on '}{place}"
        for place, size in weights["bytes"].items()
    )
    return Findings([f"The weights were {kind}: {rounded(total / 1e6)} MB, {places}."], {"weights": weights})
