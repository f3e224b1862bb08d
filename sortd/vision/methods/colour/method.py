"""A descriptor, and the nearest reference."""

from functools import partial

from sortd.vision.imaging.compiled import Arrays
from sortd.vision.methods.colour.descriptors import describe_colour
from sortd.vision.methods.colour.nearest import NearestReference
from sortd.vision.methods.registry import Examples, FeatureBlock, Method, one_by_one


def build(name: str, product: str) -> Method:
    block = FeatureBlock(name, one_by_one(partial(describe_colour, name=name)))
    return Method(name, product, (block,), NearestReference, _learn)


def _learn(examples: Examples) -> Arrays:
    from sortd.vision.methods.colour.learner import learn_references  # brings scipy.spatial

    return learn_references(examples)
