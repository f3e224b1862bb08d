"""Colour, texture and shape, under a linear discriminant and a kernel machine."""

from sortd.vision.imaging.compiled import Arrays
from sortd.vision.methods.auto import nugget, slab
from sortd.vision.methods.auto.kernel import KernelClassifier, SlabClassifier
from sortd.vision.methods.registry import Examples, Method


def build(name: str, product: str) -> Method:
    if product == "slab":
        blocks = (*slab.BLOCKS, slab.SIDE_DIFFERENCE)
        return Method(name, product, blocks, SlabClassifier, _learn_slabs, slab.prepare)
    return Method(
        name,
        product,
        nugget.BLOCKS,
        KernelClassifier,
        _learn_nuggets,
        nugget.prepare,
        variations=(nugget.overexposed,),
        small_blocks=tuple(b.name for b in nugget.BLOCKS if not b.name.startswith("fine-")),
    )


def _learn_nuggets(examples: Examples) -> Arrays:
    from sortd.vision.methods.auto.learner import learn_nuggets  # brings scikit-learn

    return learn_nuggets(examples)


def _learn_slabs(examples: Examples) -> Arrays:
    from sortd.vision.methods.auto.learner import learn_slabs

    return learn_slabs(examples)
