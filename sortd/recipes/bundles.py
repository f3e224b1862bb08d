"""A recipe with its model: as two files in a folder, or as one file for another line."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from sortd.model.errors import InputError
from sortd.photos.names import checked_name
from sortd.recipes.models import model_path
from sortd.settings.saving import write_atomically
from sortd.settings.yaml.document import MAX_BYTES

FORMAT = 1
SUFFIX = ".recipe.zip"
MAX_MODEL_BYTES = 200_000_000
# All that zipfile raises for a damaged, encrypted or foreign archive.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)
_MANIFEST, _RECIPE, _MODEL = "bundle.json", "recipe.yaml", "recipe.model.npz"


@dataclass(frozen=True)
class Bundle:
    name: str
    recipe: bytes
    model: bytes | None  # None until it has been taught

    @classmethod
    def read(cls, path: Path) -> Self:
        model = model_path(path)
        taught = _read(model, MAX_MODEL_BYTES) if model.exists() else None
        return cls(path.stem, _read(path, MAX_BYTES), taught)

    def write(self, path: Path) -> None:
        if self.model is not None:
            write_atomically(model_path(path), self.model)
        write_atomically(path, self.recipe)

    @cached_property
    def model_digest(self) -> str:
        return hashlib.sha256(self.model or b"").hexdigest()[:16]

    @cached_property
    def digest(self) -> str:
        """Begins with a letter, so that no spreadsheet reads it as a number."""
        parts = (self.name.encode(), self.model_digest.encode(), self.recipe)
        return "v" + hashlib.sha256(b"\0".join(parts)).hexdigest()[:11]

    def pack(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "name": self.name}))
            archive.writestr(_RECIPE, self.recipe)
            if self.model is not None:
                archive.writestr(_MODEL, self.model)
        return packed.getvalue()

    @classmethod
    def unpack(cls, packed: bytes | Path, where: str) -> Self:
        source = io.BytesIO(packed) if isinstance(packed, bytes) else packed
        try:
            with zipfile.ZipFile(source) as archive:
                manifest = json.loads(_member(archive, _MANIFEST, MAX_BYTES, where))
                if manifest["format"] > FORMAT:
                    raise InputError("a newer sortd packed this recipe", "Upgrade this one.", where)
                taught = _MODEL in archive.namelist()
                return cls(
                    checked_name(manifest["name"], "recipe"),
                    _member(archive, _RECIPE, MAX_BYTES, where),
                    _member(archive, _MODEL, MAX_MODEL_BYTES, where) if taught else None,
                )
        except OSError as error:
            raise _unreadable(error, where) from None
        except (*ZIP_ERRORS, TypeError):
            cause = "this is not a packed recipe, or it is damaged"
            raise InputError(cause, "Make it again with `sortd pack`.", where) from None


def _read(path: Path, limit_bytes: int) -> bytes:
    try:
        _refuse_over(limit_bytes, path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(error, str(path)) from None


def _member(archive: zipfile.ZipFile, name: str, limit_bytes: int, where: str) -> bytes:
    _refuse_over(limit_bytes, archive.getinfo(name).file_size, f"{where}: {name}")
    with archive.open(name) as member:
        return member.read(limit_bytes)


def _refuse_over(limit_bytes: int, size: int, where: str) -> None:
    if size > limit_bytes:
        cause = f"is larger than {limit_bytes // 1000:,} kB"
        raise InputError(cause, "Check that this is the right file.", where)


def _unreadable(error: OSError, where: str) -> InputError:
    return InputError(f"cannot be read: {error.strerror}", "Check its name and permissions.", where)
