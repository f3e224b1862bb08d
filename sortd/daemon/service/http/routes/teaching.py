"""Teaching a recipe, gathering its photos on the belt, and finding and shifting tones."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from sortd.daemon.service.http.routes.requests import Api, Body
from sortd.daemon.service.recipes.belt_teaching import GatheringProgress, ToneProposal
from sortd.daemon.service.recipes.boundaries import BoundaryPreview
from sortd.daemon.service.recipes.live_forecast import MixForecast
from sortd.daemon.service.recipes.sack import MOST_IN_A_SACK
from sortd.daemon.service.recipes.sample_check import CheckResult, CheckSample
from sortd.daemon.service.status import TeachingJob
from sortd.settings.recipe import Product

router = APIRouter(prefix="/api")


class TeachOrder(Body):
    product: Product | None = None


class FeedOrder(Body):
    recipe: str
    class_name: str | None = Field(None, alias="class", description="None for a mixed batch.")
    pieces: int = Field(ge=1, le=MOST_IN_A_SACK)
    check: bool = Field(False, description="They are a sample, to check the recipe in use by.")


class SampleVerdict(Body):
    looked_at: int = Field(description="How many pieces the sample had.")
    wrong: list[str] = Field(description="The `kept` of each that belongs in another lane.")


class ToneReference(Body):
    name: str
    kept: str = Field(max_length=1000)


class ToneReferences(Body):
    recipe: str
    tones: list[ToneReference] = Field(min_length=1, max_length=10)


class BoundaryTrial(Body):
    """What is left out is as in the recipe."""

    favour: dict[str, float] | None = None
    borderline: Literal["reject", "nearest"] | None = None


@router.post("/recipes/{name}/teach", summary="Teach a recipe")
async def teach(api: Api, name: str, order: TeachOrder | None = None) -> TeachingJob:
    return await api.teaching.start(name, order.product if order else None)


@router.get("/teaching")
async def teaching(api: Api) -> TeachingJob | None:
    return api.teaching.job


@router.get("/gathering")
async def gathering(api: Api) -> GatheringProgress | None:
    return api.belt.progress()


@router.post("/gathering", summary="Feed pieces to teach from")
async def gather(api: Api, order: FeedOrder) -> GatheringProgress | None:
    await api.belt.gather(order.recipe, order.class_name, order.pieces, order.check)
    return api.belt.progress()


@router.get("/gathering/tones")
def proposed_tones(
    api: Api, count: Annotated[int | None, Query(ge=2, le=4)] = None
) -> ToneProposal:
    return api.belt.propose_tones(count)


@router.post("/gathering/tones", status_code=204, summary="Take references for tones")
async def take_references(api: Api, chosen: ToneReferences) -> None:
    await api.belt.take_references(chosen.recipe, [(tone.name, tone.kept) for tone in chosen.tones])


@router.get("/recipe/sample")
async def sample(api: Api) -> CheckSample:
    return api.check.sample()


@router.post("/recipe/sample", summary="Check a sample")
async def check_sample(api: Api, verdict: SampleVerdict) -> CheckResult:
    return await api.check.judge(verdict.looked_at, verdict.wrong)


@router.get("/recipe/forecast")
def forecast(api: Api) -> MixForecast | None:
    return api.live_forecast.forecast()


@router.get("/recipe/preview")
def preview(api: Api, trial: str = "{}") -> BoundaryPreview:
    """`trial` is JSON. A preview changes nothing, so it is a GET, and needs no password."""
    try:
        changes = BoundaryTrial.model_validate_json(trial)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    return api.boundaries.preview(changes.model_dump(exclude_none=True))
