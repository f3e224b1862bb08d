"""The files that a new line starts from."""

from pathlib import Path

from sortd.model.errors import InputError
from sortd.settings.links import LINKS
from sortd.settings.reference import schemas
from sortd.settings.saving import write_atomically
from sortd.settings.templates import RECIPE_SCHEMA, new_line_text, new_recipe_text


def write_starting_files(
    folder: Path, product: str, link: str, gates: int, nozzles: int = 1
) -> list[Path]:
    """Writes nothing if a line file or a recipe would be replaced."""
    if nozzles > 1 and (product == "slab" or LINKS[link].dialect != "gates"):
        other = "slabs" if product == "slab" else link
        raise InputError(f"banks of nozzles do not work with {other}", "leave out one or the other")
    recipe = f"# yaml-language-server: $schema=../{RECIPE_SCHEMA}\n#\n"
    recipe += new_recipe_text(product, {}, photos="photos/first")
    files = {
        folder / "line.yaml": new_line_text(product, link, gates, nozzles),
        folder / "recipes" / "first.yaml": recipe,
    }
    try:
        for path in files:
            if path.exists():
                raise InputError("already exists", "name another folder, or remove it", str(path))
        (folder / "recipes" / "photos" / "first").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        raise InputError(cause, "name a folder that this user may write", str(folder)) from None
    for path, text in (files | {folder / name: text for name, text in schemas().items()}).items():
        write_atomically(path, text.encode())
    return list(files)
