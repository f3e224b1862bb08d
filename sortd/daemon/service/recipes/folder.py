"""The operators' folder of recipes, models and photos. Nothing here reaches outside it."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sortd.daemon.service.recipes.folder_threads import FolderThreads
from sortd.model.errors import InputError
from sortd.photos.names import checked_name, is_visible_entry
from sortd.recipes.bundles import SUFFIX, Bundle
from sortd.recipes.models import check_model_on_recipe, model_path, read_header
from sortd.recipes.versions import Versions
from sortd.records.history import NotFoundError
from sortd.settings.files import load_recipe, parse_recipe
from sortd.settings.fit import check_recipe_on_line
from sortd.settings.line import Line
from sortd.settings.mistakes import folded, suggest
from sortd.settings.saving import write_atomically
from sortd.settings.yaml.document import decode, read_text
from sortd.settings.yaml.editing import edited

REPLACED_FOLDER = "replaced"


class RecipeFolder:
    """Every other method may block for ever, so the event loop calls them through `run`."""

    def __init__(self, line: Line, versions: Versions) -> None:
        self._line = line
        self._versions = versions
        self.root = line.recipes
        self.run = FolderThreads(self.root).run

    def names(self) -> list[str]:
        return sorted(self._files(), key=folded)

    def path(self, name: str) -> Path:
        """Where the recipe is or would be. Letter case does not tell two recipes apart."""
        name, files = name.removesuffix(".yaml"), self._files()
        alike = (path for other, path in files.items() if folded(other) == folded(name))
        found = files.get(name) or next(alike, None)
        return found or self.root / f"{checked_name(name, 'recipe')}.yaml"

    def existing(self, name: str) -> Path:
        if (path := self.path(name)).is_file():
            return path
        names = self.names()
        remedy = suggest(name, names, "its recipes are") if names else "Teach or upload one."
        raise NotFoundError(f'there is no recipe "{name}"', remedy, str(self.root))

    def numbered(self, number: int) -> str:
        found, unreadable = [], []
        for name, path in self._files().items():
            try:
                found += [name] if load_recipe(path).number == number else []
            except InputError:
                unreadable.append(path.name)
        if len(found) == 1:
            return found[0]
        holders = f"{' and '.join(sorted(found))} each have" if found else "no recipe has"
        note = f" These cannot be read: {', '.join(unreadable)}." if unreadable else ""
        cause = f"the PLC asks for recipe {number}, and {holders} that number"
        raise InputError(cause, f'Give one recipe "number: {number}".{note}', str(self.root))

    def edit(self, name: str, changes: Mapping[tuple[str, ...], Any]) -> None:
        path = self.existing(name)
        self.save(name, edited(read_text(path), path, changes).encode(), keep_old=False)

    def save(self, name: str, content: bytes, keep_old: bool = True) -> None:
        """Refuses a text that would not suit the line or the recipe's model."""
        path = self.path(name)
        recipe = parse_recipe(decode(content, path), path)
        check_recipe_on_line(recipe, self._line)
        if model_path(path).exists():
            check_model_on_recipe(read_header(model_path(path)), recipe)
        if keep_old:
            self.replace(Bundle(path.stem, content, None))
        else:
            write_atomically(path, content)

    def replace(self, bundle: Bundle) -> None:
        """Files that are kept nowhere else are first packed into `replaced/`."""
        path = self.path(bundle.name)
        make_folder(self.root)
        old = Bundle.read(path) if path.exists() else None
        if old and old != bundle and not self._versions.holds(old):
            self.set_aside(old)
        bundle.write(path)

    def set_aside(self, bundle: Bundle) -> None:
        make_folder(aside := self.root / REPLACED_FOLDER)
        name = f"{bundle.name}-{time.strftime('%Y%m%d')}-{bundle.digest}{SUFFIX}"
        write_atomically(aside / name, bundle.pack())

    def photos(self, name: str) -> Path:
        path = self.path(name)
        named = load_recipe(path).photos if path.exists() else None
        folder = Path(os.path.normpath((named or self.root / "photos" / path.stem).absolute()))
        if not folder.is_relative_to(os.path.normpath(self.root.absolute())):
            cause = "this recipe's photos are outside the recipes' folder, where the page cannot go"
            raise InputError(cause, f"Move them into {self.root}, and change `photos`.", str(path))
        return folder

    def _files(self) -> dict[str, Path]:
        return {
            path.stem: path
            for path in sorted(self.root.glob("*.[yY]*"), reverse=True)
            if path.suffix.lower() in (".yaml", ".yml") and is_visible_entry(path.name)
        }


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        remedy = "Check the permissions of the recipes' folder."
        raise InputError(f"cannot make the folder: {error.strerror}", remedy, str(folder)) from None
