"""MCScript 1.0 and 2.0: questions on everyday stories, many of which the story leaves to the reader's knowledge."""

from data_utils.benchmarks import questions_loader
from data_utils.catalog import CATALOG

from .task import Task

_TERMS = "its publisher states no terms"

MCSCRIPT1 = Task("mcscript1", "MCScript 1.0", "Ostermann et al. 2018", _TERMS, CATALOG["mcscript1"], questions_loader)
MCSCRIPT2 = Task("mcscript2", "MCScript 2.0", "Ostermann et al. 2019", _TERMS, CATALOG["mcscript2"], questions_loader)
