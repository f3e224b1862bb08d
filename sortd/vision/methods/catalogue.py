"""Which folder holds which method. Reading a recipe asks, and has no time to import numpy."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from sortd.vision import methods


@cache
def method_folders(product: str) -> dict[str, str]:
    """The package of each method for this product, by the method's name."""
    found = iter_modules(methods.__path__, f"{methods.__name__}.")
    return {
        name: folder.name
        for folder in found
        if folder.ispkg
        for name in import_module(folder.name).NAMES.get(product, ())
    }


def method_names(product: str) -> list[str]:
    return list(method_folders(product))
