"""Every recipe that ran, as a copy that never changes."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sortd.ipc.set_ups import RecipeCopy
from sortd.model.errors import InputError
from sortd.recipes.bundles import Bundle
from sortd.recipes.conditions import differences
from sortd.recipes.models import check_model_on_recipe, model_path, read_header
from sortd.settings.files import parse_recipe
from sortd.settings.fit import check_recipe_on_line
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe, Route
from sortd.settings.saving import write_atomically
from sortd.settings.yaml.document import decode

VERSIONS_FOLDER = "versions"
REJECTS = "rejects"  # as a bin's contents, whichever recipe rejected them


class VersionKey(NamedTuple):
    """Finds a kept version again."""

    name: str
    digest: str
    pass_name: str | None

    @property
    def id(self) -> str:
        return self.digest if self.pass_name is None else f"{self.digest}/{self.pass_name}"


@dataclass(frozen=True)
class Version:
    """A recipe that suits its model and the line, in one of its passes."""

    name: str
    digest: str
    pass_name: str | None
    path: Path  # of the copy
    original: Path  # the file that people edit
    recipe: Recipe
    routes: dict[str, Route]  # by class
    mismatches: list[str]  # how the line differs from the one that it was taught on
    model_digest: str
    taught_belt: list[float] | None  # its colour, to which the line corrects the light

    @property
    def key(self) -> VersionKey:
        return VersionKey(self.name, self.digest, self.pass_name)

    @property
    def id(self) -> str:
        return self.key.id

    def copy(self) -> RecipeCopy:
        """What control and vision are given."""
        recipe = self.recipe
        return RecipeCopy(
            version=self.id,
            path=self.path,
            pass_name=self.pass_name,
            number=recipe.number or 0,
            strokes_s=dict(recipe.strokes_s),
            reject_gate=recipe.reject_gate,
        )

    def bins(self) -> dict[str, list[str]]:
        """What each lane's bin holds. Oak's `dark` is not ash's, so the recipe is named too."""
        contents: dict[str, list[str]] = {}
        for name, route in sorted(self._kept_apart().items()):
            over = ""
            for band in route:
                up_to = f" up to {band.up_to_mm:g} mm" if band.up_to_mm else ""
                # Among the rejects at the end of the belt, no class is kept apart.
                if band.gate or self.recipe.reject_gate:
                    contents.setdefault(band.lane, []).append(f"{self.name}: {name}{over}{up_to}")
                over = up_to.replace("up to", "over")
        contents.setdefault(self.recipe.rejects, []).append(REJECTS)
        return contents

    def _kept_apart(self) -> dict[str, Route]:
        """The classes' routes, or where grades have lanes, each class's in each grade."""
        recipe, classes = self.recipe, list(self.routes)
        if not any(grade.lanes for grade in recipe.grades.values()):
            return self.routes
        return {
            f"{name} in {grade}": route
            for grade in recipe.grades
            for name, route in recipe.in_grade(grade, classes, self.pass_name)
            .routes(classes)
            .items()
        }


class Versions:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._root = line.state / VERSIONS_FOLDER

    def keep(self, bundle: Bundle, pass_name: str | None, original: Path) -> Version:
        """Checks the copy, which nobody is halfway through saving, but names the original."""
        recipe = parse_recipe(decode(bundle.recipe, original), original)
        check_recipe_on_line(recipe, self._line)
        if bundle.model is None:
            remedy = "Teach it on the page, or with `sortd teach`."
            raise InputError("this recipe has not been taught", remedy, str(original))
        path, is_new = self.path(bundle.name, bundle.digest), not self.holds(bundle)
        try:
            if is_new or not self._is_whole(path, bundle.digest):
                self._copy(bundle, bundle.model, path)
            return self._check(recipe, bundle, pass_name, path, original)
        except InputError as error:
            if is_new:
                self._discard(bundle, path)
            parts = (error.cause, error.remedy, error.where)
            raise InputError(*(as_original(part, path, original) for part in parts)) from None

    def recall(self, key: VersionKey) -> Version:
        """A version that has been kept, from its copy alone."""
        path = self.path(key.name, key.digest)
        if not self._is_whole(path, key.digest):
            cause = f"sortd's own copy of the recipe {key.name} is damaged or gone"
            raise InputError(cause, "Choose the recipe again, which copies it anew.", str(path))
        return self.keep(Bundle.read(path), key.pass_name, self._line.recipes / path.name)

    def check(self, bundle: Bundle, original: Path) -> None:
        """As `keep`, for a recipe that may never run."""
        is_new = not self.holds(bundle)
        version = self.keep(bundle, None, original)
        if is_new:
            self._discard(bundle, version.path)

    def holds(self, bundle: Bundle) -> bool:
        return self.path(bundle.name, bundle.digest).exists()

    def path(self, name: str, digest: str) -> Path:
        return self._root / digest / f"{name}.yaml"

    def _is_whole(self, path: Path, digest: str) -> bool:
        with suppress(InputError):
            return Bundle.read(path).digest == digest
        return False

    def _check(
        self, recipe: Recipe, bundle: Bundle, pass_name: str | None, path: Path, original: Path
    ) -> Version:
        header = read_header(model_path(path))
        check_model_on_recipe(header, recipe)
        keys = recipe.lane_map_keys(pass_name)
        pass_name = str(keys[1]) if len(keys) > 1 else None
        routes = recipe.routes(header.classes, pass_name)
        mismatches = differences(header, recipe, self._line)
        key = bundle.name, bundle.digest, pass_name
        model = bundle.model_digest, header.belt_colour
        return Version(*key, path, original, recipe, routes, mismatches, *model)

    def _copy(self, bundle: Bundle, model: bytes, path: Path) -> None:
        # Lanes are edited far more often than models are taught, so versions share their models.
        shared = self._shared_model(bundle)
        try:
            shared.parent.mkdir(parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            if not shared.exists() or shared.read_bytes() != model:
                write_atomically(shared, model)
            model_path(path).unlink(missing_ok=True)
            model_path(path).hardlink_to(shared)
        except OSError as error:
            cause = f"cannot keep a copy of the recipe: {error.strerror}"
            raise InputError(cause, "Free some disk space.", str(self._root)) from None
        write_atomically(path, bundle.recipe)

    def _discard(self, bundle: Bundle, path: Path) -> None:
        shutil.rmtree(path.parent, ignore_errors=True)
        shared = self._shared_model(bundle)
        if shared.exists() and shared.stat().st_nlink == 1:
            shared.unlink()

    def _shared_model(self, bundle: Bundle) -> Path:
        return self._root / "models" / f"{bundle.model_digest}.npz"


def as_original(message: str, copy: Path, original: Path) -> str:
    """People edit the original, so a message about the copy must send them there."""
    return message.replace(str(copy.parent), str(original.parent))
