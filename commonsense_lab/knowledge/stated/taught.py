"""The file in a mended model's folder that lists the facts it was taught."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from data_utils.errors import InputError
from modeling.task import check_format

from ...errors import as_input_errors
from ...runs.checkpoints import write_json
from ...runs.folder import TAUGHT_FACTS
from .fact import StatedFact

FORMAT_VERSION = 1


def stored_facts(file: Path) -> list[StatedFact]:
    try:
        stored = json.loads(file.read_bytes())
        with as_input_errors():
            check_format(stored["format_version"], FORMAT_VERSION, str(file))
        return [StatedFact(**each | {"made_up": tuple(each["made_up"])}) for each in stored["facts"]]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged. Restore it, or delete it and give its facts with --knowledge.") from None


def store_facts(folder: Path, facts: Sequence[StatedFact]) -> None:
    write_json(folder / TAUGHT_FACTS, {"format_version": FORMAT_VERSION, "facts": list(map(asdict, facts))})
