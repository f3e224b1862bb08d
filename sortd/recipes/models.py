"""The model file: one `.npz` beside its recipe, with a JSON header and never a pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from sortd.model.errors import InputError
from sortd.recipes import models_format_1
from sortd.settings.fit import check_recipe_on_classes
from sortd.settings.recipe import Recipe
from sortd.settings.saving import write_atomically

if TYPE_CHECKING:  # `sortd check` reads only the header, and has no time to import numpy
    from sortd.vision.imaging.compiled import Arrays

FORMAT = 3
MAX_MEGABYTES = 1000
TEACH_AGAIN = "run `sortd teach` on the recipe"
_HEADER = "header.json"


@dataclass(frozen=True)
class Header:
    sortd_version: str
    product: str
    method: str
    blocks: list[str]  # the method's blocks of features that it was taught with, in order
    classes: list[str]
    photo_counts: list[int]  # by class, of those that showed a piece
    unusable_photos: int
    photos_digest: str
    belt_colour: list[float] | None
    taught_under: dict[str, Any]  # see `recipes.conditions`
    good: str | None = None  # the class from which whatever differs is rejected
    repeats_guessed: bool = False  # photos seemed to repeat pieces, and no groups.csv said which
    working_area_px: int | None = None  # at which nuggets are described; None before format 3


@dataclass(frozen=True)
class Model:
    header: Header
    learned: "Arrays"  # what the method's classifier is built from
    held_out: "Arrays"  # the fields of `ScoredPhotos`
    teaching: "Arrays"  # the photos' fingerprints, their folds, and the flat field


_PARTS = ("learned", "held_out", "teaching")


def model_path(recipe_path: Path) -> Path:
    is_yaml = recipe_path.suffix.lower() in (".yaml", ".yml")
    return recipe_path.parent / f"{recipe_path.stem if is_yaml else recipe_path.name}.model.npz"


def write_model(path: Path, model: Model) -> None:
    import numpy as np

    arrays: dict[str, Any] = {
        f"{part}/{name}": array for part in _PARTS for name, array in getattr(model, part).items()
    }
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    with zipfile.ZipFile(content, "a") as archive:
        header = json.dumps({"format": FORMAT, **asdict(model.header)}, indent=1)
        archive.writestr(zipfile.ZipInfo(_HEADER), header)  # undated: the same model, the same file
    write_atomically(path, content.getvalue())


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        return _header(file, path)


def read_model(path: Path) -> Model:
    import numpy as np

    with _opened(path) as file:
        header = _header(file, path)
        file.seek(0)
        with np.load(file, allow_pickle=False) as arrays:
            return Model(header, *(_part(arrays, f"{part}/") for part in _PARTS))


def check_model_on_recipe(header: Header, recipe: Recipe) -> None:
    """Raises InputError if the recipe has changed in a way that needs teaching."""
    for key in ("product", "method"):
        if getattr(recipe, key) != (taught := getattr(header, key)):
            raise recipe.source.error(
                (key,),
                f'the model was taught for "{taught}", not "{getattr(recipe, key)}"',
                f'{TEACH_AGAIN}, or put "{key}: {taught}" back',
            )
    check_recipe_on_classes(recipe, header.classes)
    if recipe.good_class(header.classes) not in (None, header.good):
        cause = f'the model was not taught with "{recipe.good}" as the good class'
        raise recipe.source.error(("good",), cause, TEACH_AGAIN)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged model file causes into one clear error."""
    try:
        yield
    except FileNotFoundError:
        raise InputError("the recipe has no model yet", TEACH_AGAIN, str(path)) from None
    except (PermissionError, IsADirectoryError) as error:
        cause = f"cannot read the model: {error.strerror}"
        raise InputError(cause, "check its permissions", str(path)) from None
    except (
        zipfile.BadZipFile, zlib.error, OSError, EOFError, MemoryError, RuntimeError,
        LookupError, TypeError, ValueError,
    ):  # fmt: skip
        cause = "this is not a sortd model, or it is damaged, or it does not fit this release"
        raise InputError(cause, f"copy it again, or {TEACH_AGAIN}", str(path)) from None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with reading(path), path.open("rb") as file:
        yield file


def _header(file: BinaryIO, path: Path) -> Header:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 1e6:
            raise InputError(f"the model is over {MAX_MEGABYTES} MB", TEACH_AGAIN, str(path))
        values = json.loads(archive.read(_HEADER))
    if values["format"] > FORMAT:
        raise InputError(
            f"the model has format {values['format']}, and this sortd reads up to {FORMAT}",
            f"upgrade sortd, or {TEACH_AGAIN}",
            str(path),
        )
    if values["format"] == 1:
        values = models_format_1.upgraded_header(values)
    return Header(
        **{field.name: values[field.name] for field in fields(Header) if field.name in values}
    )


def _part(arrays: Mapping[str, Any], prefix: str) -> "Arrays":
    return {
        models_format_1.RENAMED_ARRAYS.get(name, name).removeprefix(prefix): arrays[name]
        for name in arrays
        if name.startswith(prefix)
    }
