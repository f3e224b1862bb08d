"""All that can be asked of the line. The rules are behind this object, and never in an adapter."""

from collections.abc import Callable
from dataclasses import dataclass

from sortd.daemon.service.line_orders import LineOrders
from sortd.daemon.service.pictures.receiver import Pictures
from sortd.daemon.service.piece_finder import PieceFinder
from sortd.daemon.service.recipes.belt_teaching import BeltTeaching
from sortd.daemon.service.recipes.boundaries import Boundaries
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.editor import RecipeEditor
from sortd.daemon.service.recipes.live_forecast import LiveForecast
from sortd.daemon.service.recipes.photo_outlines import PhotoOutlines
from sortd.daemon.service.recipes.photos import RecipePhotos
from sortd.daemon.service.recipes.sack import Sacks
from sortd.daemon.service.recipes.sample_check import SampleCheck
from sortd.daemon.service.recipes.teaching_job import Teaching
from sortd.daemon.service.recording.archive import Archive
from sortd.daemon.service.status import LineStatus


@dataclass(frozen=True)
class Commands:
    status: Callable[[], LineStatus]
    line: LineOrders
    changeover: Changeover
    recipes: RecipeEditor
    photos: RecipePhotos
    outlines: PhotoOutlines
    teaching: Teaching
    belt: BeltTeaching
    sacks: Sacks
    check: SampleCheck
    live_forecast: LiveForecast
    boundaries: Boundaries
    pictures: Pictures
    records: Archive
    pieces: PieceFinder
