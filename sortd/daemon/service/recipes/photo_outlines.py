"""A photo with the outline that teaching gives it, so that a person can see a wrong one."""

import asyncio
from pathlib import Path

from sortd.daemon.service.pictures.gallery import encode_jpeg, reduced
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.photos.reading import read_photo
from sortd.recipes.models import Model, model_path, read_model
from sortd.recipes.sorters import line_optics, optics_as_taught
from sortd.settings.line import Line
from sortd.teaching.drawings import DrawnOutline, with_outlines
from sortd.vision.segment.cutout import Rejection, cut_out, outline_px


class PhotoOutlines:
    def __init__(self, line: Line, folder: RecipeFolder) -> None:
        self._line = line
        self._folder = folder

    async def jpeg(self, recipe: str, photo: Path) -> bytes:
        """Of a nugget, in the scene that the recipe last learnt, if it has been taught."""
        model = await self._folder.run(self._model_of, recipe)
        return await asyncio.to_thread(self._drawn, photo, model)

    def _model_of(self, recipe: str) -> Model | None:
        path = model_path(self._folder.existing(recipe))
        return read_model(path) if path.exists() else None

    def _drawn(self, photo: Path, model: Model | None) -> bytes:
        frame, optics = read_photo(photo), line_optics(self._line)
        piece = cut_out(frame, "nugget", optics_as_taught(optics, model) if model else optics)
        reason = piece.reason if isinstance(piece, Rejection) else None
        points = outline_px(piece, frame)
        outlines = [DrawnOutline(points, reason is not None, reason)] if len(points) else []
        return encode_jpeg(reduced(with_outlines(frame, outlines)))
