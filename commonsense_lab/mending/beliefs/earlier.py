"""The facts that a model has been taught. They lie in its folder, so that a later mending can keep them."""

import logging
from pathlib import Path

from ...knowledge.stated.fact import StatedFact
from ...knowledge.stated.taught import stored_facts
from ...models.pretrained import Pretrained
from ...runs.folder import TAUGHT_FACTS

logger = logging.getLogger(__name__)


def earlier_facts(model: Pretrained) -> list[StatedFact]:
    name = model.name if model.loaded is None else model.loaded.name_or_path
    if not name or not (file := Path(name) / TAUGHT_FACTS).is_file():
        if model.is_mended:  # The file is never uploaded, so a model from the Hub lacks it.
            logger.warning(
                "%s was mended before, but has no %s, so nothing guards the facts that it was taught. To keep them, "
                "give them again with --knowledge.",
                model.name,
                TAUGHT_FACTS,
            )
        return []
    return stored_facts(file)
