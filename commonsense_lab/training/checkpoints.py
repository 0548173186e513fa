"""Trainer's checkpoint-N folders."""

import json
import logging
import shutil
from pathlib import Path

logger = logging.getLogger(__name__)

CHECKPOINTS = "checkpoint-[0-9]*"


def last_checkpoint(folder: Path) -> str | None:
    """The latest that is whole. Trainer writes its state last."""
    steps = {}
    for state in folder.glob(f"{CHECKPOINTS}/trainer_state.json"):
        try:
            step = json.loads(state.read_bytes())["global_step"]
        except ValueError:
            logger.warning("%s is cut off, so that checkpoint is passed over.", state)
            continue
        if (state.parent / "optimizer.pt").exists():  # not with --save_only_model
            steps[step] = str(state.parent)
    return steps[max(steps)] if steps else None


def remove_checkpoints(folder: Path) -> None:
    for checkpoint in folder.glob(CHECKPOINTS):
        shutil.rmtree(checkpoint)
