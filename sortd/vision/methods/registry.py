"""The methods that a recipe can name: how each describes a cut-out, and what scores it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sortd.model.errors import InputError
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.auto.features import (
    SlabClassifier,
    describe_nugget,
    describe_slab,
    overexposed,
)
from sortd.vision.methods.auto.kernel import KernelClassifier
from sortd.vision.methods.classifier import STRANGENESS_LIMIT, Classifier
from sortd.vision.methods.colour.descriptors import DESCRIPTOR_NAMES, describe_colour
from sortd.vision.methods.colour.nearest import NearestReference
from sortd.vision.methods.rings.features import describe_rings
from sortd.vision.methods.rings.trees import VotingTrees
from sortd.vision.segment.cutout import CutOut

__all__ = ["STRANGENESS_LIMIT", "Classifier", "Method", "method_named", "method_names"]


@dataclass(frozen=True)
class Method:
    name: str
    product: str
    describe: Callable[[CutOut], Array]
    classifier: Callable[[Arrays], Classifier]
    version: int = 1  # goes up when the features change, so that older models are taught again
    variations: tuple[Callable[[CutOut], CutOut], ...] = ()

    def study(self, cutout: CutOut) -> list[Array]:
        """For teaching: the piece's features, then those of each variation on its picture."""
        return [self.describe(cutout), *(self.describe(vary(cutout)) for vary in self.variations)]


_METHODS = [
    Method("auto", "nugget", describe_nugget, KernelClassifier, variations=(overexposed,)),
    Method("rings", "nugget", describe_rings, VotingTrees),
    Method("auto", "slab", describe_slab, SlabClassifier),
    *(
        Method(name, "slab", partial(describe_colour, name=name), NearestReference)
        for name in DESCRIPTOR_NAMES
    ),
]


def method_names(product: str) -> list[str]:
    return [method.name for method in _METHODS if method.product == product]


def method_named(name: str, product: str) -> Method:
    for method in _METHODS:
        if (method.name, method.product) == (name, product):
            return method
    raise InputError(
        f'there is no method "{name}" for a {product}',
        f"choose one of {', '.join(method_names(product))}",
    )
