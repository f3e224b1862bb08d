import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from hw_sim.pictures.parquet import WOODS, draw_slab
from sortd.model.errors import InputError
from sortd.teaching.tones import propose_tones
from sortd.vision.imaging.frame import Frame
from sortd.vision.methods.colour.descriptors import mean_lab
from sortd.vision.segment.cutout import cut_out


def batch(*lightnesses, each=10):
    centres = np.repeat([(lightness, 10, 25) for lightness in lightnesses], each, axis=0)
    return np.random.default_rng(0).normal(centres, 0.8)


@pytest.mark.parametrize("wood", ["walnut", "oak", "iroko"])
def test_proposal_finds_the_tones_that_were_drawn(wood):
    rng = np.random.default_rng(0)
    truth = np.tile(list(WOODS[wood].tones), 10)
    drawn = (draw_slab(tone, rng, (320, 240), wood).bgr for tone in truth)
    proposal = propose_tones(np.array([mean_lab(cut_out(Frame(bgr), "slab")) for bgr in drawn]))
    assert [truth[tone.slabs[0]] for tone in proposal.tones] == list(WOODS[wood].tones)
    agreeing = sum((truth[tone.slabs] == truth[tone.slabs[0]]).sum() for tone in proposal.tones)
    assert agreeing >= 0.9 * len(truth)


def test_operator_can_ask_for_another_number_of_tones():
    proposal = propose_tones(batch(40, 60), count=4)
    assert [tone.name for tone in proposal.tones] == ["lightest", "light", "dark", "darkest"]


def test_stray_slab_does_not_become_a_tone():
    proposal = propose_tones(np.vstack([batch(55, 62), (15, 0, 0)]))
    assert proposal.strays == [20]
    assert [sorted(tone.slabs) for tone in proposal.tones] == [[*range(10, 20)], [*range(10)]]


def test_tone_with_only_two_slabs_in_the_batch_is_still_proposed():
    proposal = propose_tones(np.vstack([batch(70, 55), batch(35, each=2)]))
    assert sorted(proposal.tones[-1].slabs) == [20, 21]


def test_separation_is_the_mean_silhouette():
    colours = batch(50, 56, 62)
    expected = silhouette_score(colours, np.repeat([0, 1, 2], 10))
    assert propose_tones(colours, 3).separation == pytest.approx(expected)


@pytest.mark.parametrize(
    ("colours", "cause"), [(batch(40, 60, each=2), "too few"), (np.ones((9, 3)), "one colour")]
)
def test_batch_that_shows_no_tones_is_refused(colours, cause):
    with pytest.raises(InputError, match=cause):
        propose_tones(colours)
