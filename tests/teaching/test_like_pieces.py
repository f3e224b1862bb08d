import numpy as np

from sortd.teaching.like_pieces import UNNAMED, LikePieces


def test_question_goes_to_the_piece_between_two_classes():
    rng = np.random.default_rng(0)
    left, right, between = (-5, 0), (5, 0), (0, 0)
    places = np.repeat([left, right, left, right, between], [12, 12, 38, 37, 1], axis=0)
    features = places + rng.normal(0, 0.5, places.shape)
    labels = np.repeat([0, 1, UNNAMED], [12, 12, 76])
    asked = LikePieces(features, np.ones(2), labels).most_telling(np.arange(24, 100))
    assert tuple(places[asked]) == between


def test_pieces_that_are_all_the_same_can_still_be_asked_about():
    labels = np.repeat([0, 1, UNNAMED], [12, 12, 3])
    assert LikePieces(np.ones((27, 4)), np.ones(4), labels).most_telling(np.array([25])) == 25
