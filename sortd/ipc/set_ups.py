"""The set-up that the service wants vision to work under, and how far control has got with it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class RecipeCopy:
    """A version of a recipe, and what control must know of it."""

    version: str
    path: Path  # of a kept copy that never changes, with its model beside it
    pass_name: str | None = None
    number: int = 0  # for the PLC; 0 if it has none
    strokes_s: dict[str, float] = field(default_factory=dict)  # by gate name
    reject_gate: str | None = None  # None if doubtful pieces ride to the end of the belt


@dataclass(frozen=True, slots=True)
class SetUp:
    """Goes from the service to control, which hands it to vision when the belt allows."""

    id: int  # a later set-up has a higher one
    recipe: RecipeCopy | None  # None while photos are taken for a recipe that has no model yet
    camera: dict[str, Any] = field(default_factory=dict)  # `CameraSettings` fields to override
    holds_feeder: bool = False  # until it is in use, since the bins have been emptied for it


class SetUpStage(Enum):
    WAITING = auto()  # for vision, or for a clear belt
    LOADING = auto()
    IN_USE = auto()
    UNLOADED = auto()  # it was in use, and vision has ended
    RELOADING = auto()
    REPLACED = auto()  # it was in use until a later one took over
    OVERTAKEN = auto()  # a later one was asked for before this one went to vision
    FAILED = auto()


COMING = frozenset({SetUpStage.WAITING, SetUpStage.LOADING})
IN_FORCE = frozenset({SetUpStage.IN_USE, SetUpStage.UNLOADED, SetUpStage.RELOADING})
OVER = frozenset(SetUpStage) - COMING - IN_FORCE


@dataclass(frozen=True, slots=True)
class SetUpReport:
    set_up: SetUp
    stage: SetUpStage
    error: str | None = None  # why it failed
