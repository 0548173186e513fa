"""MCScript 1.0 and 2.0: questions on everyday stories, many of which the story leaves to the reader's knowledge."""

from data_utils.benchmarks import questions_loader
from data_utils.catalog import CATALOG, NO_TERMS

from .task import Task

MCSCRIPT1 = Task("mcscript1", "MCScript 1.0", "Ostermann et al. 2018", NO_TERMS, CATALOG["mcscript1"], questions_loader)
MCSCRIPT2 = Task("mcscript2", "MCScript 2.0", "Ostermann et al. 2019", NO_TERMS, CATALOG["mcscript2"], questions_loader)
