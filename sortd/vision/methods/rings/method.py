"""Statistics of each ring, and trees that vote on them."""

from sortd.vision.imaging.compiled import Arrays
from sortd.vision.methods.registry import Examples, FeatureBlock, Method, one_by_one
from sortd.vision.methods.rings.features import describe_rings
from sortd.vision.methods.rings.trees import VotingTrees


def build(name: str, product: str) -> Method:
    block = FeatureBlock("rings", one_by_one(describe_rings))
    return Method(name, product, (block,), VotingTrees, _learn)


def _learn(examples: Examples) -> Arrays:
    from sortd.vision.methods.rings.learner import learn_trees  # brings scikit-learn

    return learn_trees(examples.features, examples.classes, examples.seed)
