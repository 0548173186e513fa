"""The HTTP API, which gives statements their probabilities of being true."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, Field

from data_utils.errors import InputError
from data_utils.text import check_characters

from ..scorers.judge import Verdict
from ..version import __version__
from .batching import BATCH_STATEMENTS, Batcher
from .examples import EXAMPLES

MAX_BODY_BYTES, MAX_STATEMENTS = 2**20, 10_000
_FAULTS_NAMED = 3
_NO_JUDGE = (
    "This model cannot score a single statement. Serve a judge, such as the model/ of run_tasks.py --config "
    "judge-small. The page of this model is at /."
)


def _scorable(statement: str) -> str:
    if not statement.strip():
        raise InputError("The statement is blank.")
    return check_characters(statement, lambda: "The text")


class Statements(BaseModel):
    statements: list[Annotated[str, AfterValidator(_scorable)]] = Field(
        max_length=MAX_STATEMENTS, examples=[EXAMPLES["statements"]["statements"]]
    )


class Probabilities(BaseModel):
    probabilities: list[float] = Field(description="For each statement, the probability that it is true.")
    cut: list[int] = Field([], description="The places of statements that were too long to read whole, if any were.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    scores_statements: bool = Field(description="Whether /v1/score works with this model.")
    max_body_bytes: int = MAX_BODY_BYTES
    max_statements: int = MAX_STATEMENTS
    requests: int = Field(description=f"Those scored so far. A long one counts once for each {BATCH_STATEMENTS}.")
    batches: int = Field(description="The batches in which they were scored.")


class Fault(BaseModel):
    detail: str


_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Fault, "description": "The body is not UTF-8, or the model cannot score a single statement."},
    413: {"description": f"The body has more than {MAX_BODY_BYTES:,} bytes."},
    422: {"model": Fault, "description": "The body has another form, or a statement is blank."},
}


def build_api(batcher: Batcher | None) -> FastAPI:
    """There is no `batcher` if the model cannot score single statements. The limit also holds for what is mounted."""
    api = FastAPI(title="commonsense-lab", version=__version__, max_body_size=MAX_BODY_BYTES, redoc_url=None)

    @api.post("/v1/score", responses=_REFUSALS, response_model_exclude_defaults=True)
    async def score(asked: Statements) -> Probabilities:
        """Judge each statement by itself. The model reads only English, and the language is not checked."""
        if batcher is None:
            raise HTTPException(400, _NO_JUDGE)
        verdicts = list[Verdict]()
        # A long request queues anew for each part, so that it does not hold up the short ones.
        for start in range(0, len(asked.statements), BATCH_STATEMENTS):
            part = asked.statements[start : start + BATCH_STATEMENTS]
            try:
                verdicts += await asyncio.wrap_future(batcher.submit(part))
            except InputError as error:
                raise HTTPException(422, str(error)) from error
        cut = [place for place, verdict in enumerate(verdicts) if verdict.cut]
        return Probabilities(probabilities=[verdict.probability for verdict in verdicts], cut=cut)

    @api.get("/health")
    async def health() -> Health:
        """It answers once the model is loaded, also while that is busy."""
        requests, batches = (batcher.requests, batcher.batches) if batcher else (0, 0)
        return Health(scores_statements=batcher is not None, requests=requests, batches=batches)

    @api.exception_handler(RequestValidationError)
    async def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer repeats the input, and fails if that holds half a character."""
        faults = [_in_words(fault) for fault in error.errors()[:_FAULTS_NAMED]]
        form = 'Send {"statements": ["..."]}, with the header Content-Type: application/json.'
        return JSONResponse({"detail": " ".join([*faults, form])}, 422)

    return api


def _in_words(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not JSON, from character {fault['loc'][-1]} on."
    place = "".join(f"[{part}]" if isinstance(part, int) else part for part in fault["loc"][1:]) or "The body"
    return f"{place}: {fault['msg'].removeprefix('Value error, ').removesuffix('.')}."
