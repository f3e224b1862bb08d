"""What a method is made of, and finding one by its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from sortd.model.errors import InputError
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.catalogue import method_folders, method_names
from sortd.vision.methods.classifier import Classifier
from sortd.vision.segment.cutout import CutOut

Prepared = TypeVar("Prepared")
_PIECES_AT_ONCE = 16


@dataclass(frozen=True)
class FeatureBlock(Generic[Prepared]):
    """Features that belong together. Models name their blocks: a changed one needs a new name."""

    name: str
    measure: Callable[[Prepared], Array]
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


def _unchanged(cutout: CutOut) -> CutOut:
    return cutout


@dataclass(frozen=True)
class Method:
    name: str
    product: str
    blocks: tuple[FeatureBlock[Any], ...]
    classifier: Callable[[Arrays], Classifier]
    learner: Callable[[Examples], Arrays]
    prepare: Callable[[CutOut], Any] = _unchanged  # the work that the blocks share
    variations: tuple[Callable[[CutOut], CutOut], ...] = ()
    small_blocks: tuple[str, ...] = ()  # those for pieces of few pixels, if it can work smaller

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
        """Block by block, so that each block's code stays in the processor's cache."""
        features = []
        for start in range(0, len(cutouts), _PIECES_AT_ONCE):
            prepared = [self.prepare(each) for each in cutouts[start : start + _PIECES_AT_ONCE]]
            blocks = [list(map(block.measure, prepared)) for block in self.blocks]
            features += [
                np.concatenate(parts, axis=-1, dtype=np.float32)
                for parts in zip(*blocks, strict=True)
            ]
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


def method_named(name: str, product: str) -> Method:
    """With every block that it has, as a new teaching uses it."""
    if (folder := method_folders(product).get(name)) is None:
        raise InputError(
            f'there is no method "{name}" for a {product}',
            f"choose one of {', '.join(method_names(product))}",
        )
    method: Method = import_module(f"{folder}.method").build(name, product)
    return method
