"""Join the parts of a mending's report, and lay out its results by model."""

from collections.abc import Mapping
from typing import Any

from ..findings import Answer, Findings
from .attributes import AttributeChanges
from .benchmarks import benchmark_findings, check_findings
from .inputs import Mended, Scored


def mending_findings(
    mended: Mended,
    scored: Mapping[str, Scored | None],
    checked: Mapping[str, Scored | None],
    attributes: AttributeChanges | None,
    seed: int,
) -> Findings:
    """`scored` has each model's results on the benchmarks, and `checked` those on the items that the method made.

    A model that could not be measured, as the base model may not, keeps its key in the results, with empty parts.
    """
    benchmarks, checks = ({name: each for name, each in part.items() if each} for part in (scored, checked))
    results: dict[str, Any] = {
        name: {
            "tasks": benchmarks[name].tasks if name in benchmarks else {},
            "checks": checks[name].tasks if name in checks else {},
            "attributes": attributes.measured.figures(name) if attributes and name in attributes.answers else {},
        }
        for name in scored
    }
    # The answer and the picture come from the first of these that was measured, which is the most independent.
    findings = Findings(results=results)
    if benchmarks:
        findings += benchmark_findings(benchmarks, mended, seed)
    if attributes:
        findings += attributes.findings().without_answer() if benchmarks else attributes.findings()
    findings += mended.findings
    if checks:
        findings += check_findings(checks, seed)
    if not any(isinstance(line, Answer) for line in findings.summary):
        findings += Findings([Answer("The model was mended, but no benchmark was scored: add --tasks for that.")])
    return findings
