"""How well one attribute can be read from its sentences' vectors."""

import zlib

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from data_utils.errors import InputError

from ..arguments import ProbeArguments
from .attributes import Attribute
from .features import prepare
from .solver import SOLVERS, Classifier

SCORES = ("f1", "chance_f1", "average_precision", "in_sample_f1", "shuffled_in_sample_f1")


def score_attribute(vectors: np.ndarray, attribute: Attribute, arguments: ProbeArguments) -> dict[str, float]:
    if not np.isfinite(vectors).all():
        raise InputError(f"The encoder's vectors for {attribute.name!r} are not all numbers. Try --precision fp32.")
    labels = attribute.labels
    # Seeded by name, so that it is the same for every system and whichever other attributes are probed.
    shuffled = np.random.default_rng([arguments.seed, zlib.crc32(attribute.name.encode())]).permutation(labels)
    classifier = Classifier(arguments.C, arguments.class_weight == "balanced", arguments.fit_intercept)
    solver = SOLVERS[arguments.solver](
        prepare(vectors, center=arguments.center, normalize=arguments.normalize), classifier
    )
    try:
        held_out, in_sample, control = solver.held_out(labels), solver.in_sample(labels), solver.in_sample(shuffled)
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise InputError(f"The fit for {attribute.name!r} does not converge. Lower --C, or normalize.") from error
    return {
        "f1": f1_score(labels, held_out > 0),
        "chance_f1": f1_score(labels, np.ones_like(labels)),  # always yes: the best that ignoring the object can do
        "average_precision": average_precision_score(labels, held_out),
        "in_sample_f1": f1_score(labels, in_sample > 0),
        "shuffled_in_sample_f1": f1_score(shuffled, control > 0),
    }
