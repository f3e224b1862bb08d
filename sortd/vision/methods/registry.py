"""What a method is made of, and finding one by its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import accumulate, groupby
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from sortd.model.errors import InputError
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.catalogue import method_folders, method_names
from sortd.vision.methods.classifier import Classifier
from sortd.vision.segment.cutout import CutOut

Prepared = TypeVar("Prepared")
_PIXELS_AT_ONCE = 100_000


@dataclass(frozen=True)
class FeatureBlock(Generic[Prepared]):
    """Features that belong together. Models name their blocks: a changed one needs a new name."""

    name: str
    measure: Callable[[Prepared], Array | list[Array]]  # the features of each piece in a batch
    spreads: tuple[float, ...] = ()  # how far each feature is assumed to vary within a class


class Examples(NamedTuple):
    """What a learner is given: a row for each piece."""

    features: Sequence[Array]
    variants: Sequence[Sequence[Array]]  # the features of altered pictures of the piece
    labels: Array
    groups: Array
    spreads: Array
    seed: int

    @property
    def classes(self) -> Array:
        """The labels, numbered from 0 with no gap."""
        return np.unique(self.labels, return_inverse=True)[1]


def one_by_one(measure: Callable[[CutOut], Array]) -> Callable[[list[CutOut]], list[Array]]:
    """For the only block of a method, which may give each piece an array of any shape."""
    return lambda cutouts: [measure(each).astype(np.float32) for each in cutouts]


@dataclass(frozen=True)
class Method:
    name: str
    product: str
    blocks: tuple[FeatureBlock[Any], ...]
    classifier: Callable[[Arrays], Classifier]
    learner: Callable[[Examples], Arrays]
    prepare: Callable[[list[CutOut]], Any] = list  # for a batch, what the blocks share
    variations: tuple[Callable[[CutOut], CutOut], ...] = ()
    small_blocks: tuple[str, ...] = ()  # those for pieces of few pixels, if it can work smaller

    def __reduce__(self) -> tuple[Any, ...]:
        """By its names, since its functions cannot be pickled."""
        return _stored, (self.name, self.product, self.block_names)

    @property
    def block_names(self) -> list[str]:
        return [block.name for block in self.blocks]

    @property
    def spreads(self) -> Array:
        return np.concatenate([block.spreads for block in self.blocks])

    def with_blocks(self, names: Sequence[str]) -> Self:
        """The method as a stored model knows it. Raises KeyError for a block that it lacks."""
        by_name = {block.name: block for block in self.blocks}
        return replace(self, blocks=tuple(by_name[name] for name in names))

    def describe(self, cutout: CutOut) -> Array:
        return self.describe_all([cutout])[0]

    def describe_all(self, cutouts: Sequence[CutOut]) -> list[Array]:
        """In batches that fit the processor's cache."""
        features: list[Array] = []
        pixels = accumulate(each.mask.size for each in cutouts)
        for _, batch in groupby(cutouts, lambda _: next(pixels) // _PIXELS_AT_ONCE):
            prepared = self.prepare(list(batch))
            features += _joined([block.measure(prepared) for block in self.blocks])
        return features

    def study(self, cutout: CutOut) -> list[Array]:
        """For teaching: the piece's features, then those of each variation on its picture."""
        return [self.describe(cutout), *(self.describe(vary(cutout)) for vary in self.variations)]

    def learn(
        self,
        features: Sequence[Array],
        labels: Sequence[int] | Array,
        groups: Sequence[object] | Array,
        seed: int = 0,
        variants: Sequence[Sequence[Array]] | None = None,
    ) -> Arrays:
        """Works from one piece a class. The scores will be in the order of `sorted(set(labels))`.

        `variants` holds, for each piece, what `study` gives after the piece's own features.
        """
        numbers = np.unique(np.asarray(groups), return_inverse=True)[1]
        variants = variants or [()] * len(features)
        examples = Examples(features, variants, np.asarray(labels), numbers, self.spreads, seed)
        return self.learner(examples)


def _stored(name: str, product: str, blocks: list[str]) -> Method:
    return method_named(name, product).with_blocks(blocks)


def _joined(blocks: list[Any]) -> list[Array]:
    if isinstance(blocks[0], list):
        return blocks[0]
    return list(np.concatenate([each.reshape(len(each), -1) for each in blocks], 1, dtype="f4"))


def method_named(name: str, product: str) -> Method:
    """With every block that it has, as a new teaching uses it."""
    if (folder := method_folders(product).get(name)) is None:
        raise InputError(
            f'there is no method "{name}" for a {product}',
            f"choose one of {', '.join(method_names(product))}",
        )
    method: Method = import_module(f"{folder}.method").build(name, product)
    return method
