"""Finding and judging the pieces on a wide belt."""

import tracemalloc
from collections import Counter
from dataclasses import astuple

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.recipes.sorters import load_sorter
from sortd.teaching.strips import find_on_strip
from sortd.teaching.teach import teach
from sortd.teaching.wide_strips import sizes_seen_in
from sortd.vision.belt.judging import judge_found
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.reader import BeltReader
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame, PixelLayout
from sortd.vision.imaging.optics import Optics
from sortd.vision.strips.joiner import Missing, Rows
from tests.vision.wide_belt import (
    BLACK,
    BLUE,
    KINDS,
    SIZES,
    WHITE,
    Laid,
    centres_match,
    draw,
    read,
    scattered,
    write_photos,
)

FALLING_OFF = np.linspace(1.15, 0.45, 640)


def centres(found):
    return [piece.place.centre for piece in found]


def flaws(found):
    return Counter(piece.flaw for piece in found)


def kind_at(centre, pieces):
    nearest = min(pieces, key=lambda piece: np.hypot(*np.subtract(piece[:2], centre)))
    return next(kind for kind, colour in KINDS.items() if colour == nearest.colour)


@pytest.mark.parametrize("belt", [WHITE, BLUE, BLACK])
def test_each_piece_is_found_once_on_a_grooved_belt_in_uneven_light_that_is_never_empty(belt):
    found = read(draw(pieces := scattered(), belt=belt, light=FALLING_OFF))
    assert centres_match(centres(found), pieces)
    assert flaws(found) == {None: len(pieces)}


@pytest.mark.parametrize("height", [1, 50, 333, 1280])
def test_it_makes_no_difference_where_the_pictures_were_cut(height):
    bgr = draw(scattered())
    assert [p.place for p in read(bgr, height)] == [p.place for p in read(bgr, 128)]


@pytest.mark.parametrize("zoom", [0.4, 3])
def test_pieces_may_have_few_pixels_or_many(zoom):
    bgr = cv2.resize(draw(pieces := scattered(640), 640), None, None, zoom, zoom, cv2.INTER_LINEAR)
    found = read(bgr, sizes=PieceSizes(30 * zoom, 60 * zoom))
    assert centres_match(np.divide(centres(found), zoom), pieces, within=2)


def mosaic(bgr):
    raw = bgr[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    return raw


@pytest.mark.parametrize(
    "as_frame",
    [
        lambda bgr: Frame(bgr[..., ::-1].copy(), PixelLayout.RGB8),
        lambda bgr: Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA), PixelLayout.BGRa8),
        lambda bgr: Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), PixelLayout.Mono),
        lambda bgr: Frame(mosaic(bgr), PixelLayout.BayerRG),
        lambda bgr: Frame(mosaic(bgr).astype(np.uint16) << 4, PixelLayout.BayerRG, 12),
    ],
)
def test_every_pixel_format_gives_the_same_pieces_and_no_seams(as_frame):
    bgr = draw(pieces := scattered(640), 640)
    found = read(bgr, 64, as_frame=as_frame)
    assert centres_match(centres(found), pieces)
    uncut = read(bgr, 640, as_frame=as_frame)
    assert all((a.pixels == b.pixels).all() for a, b in zip(found, uncut, strict=True))


def test_a_groove_that_is_mostly_full_is_not_taken_for_the_belt():
    pieces = [Laid(320, y) for y in range(30, 1260, 62)]
    assert centres_match(centres(read(draw(pieces))), pieces)


def test_touching_pieces_are_parted_even_if_one_is_faint():
    faint = (160, 170, 178)
    pieces = [
        *(Laid(100, 100), Laid(100, 143, KINDS["brown"])),
        *(Laid(300, 250), Laid(335, 256), Laid(318, 293)),
        *(Laid(500, 380, (20, 30, 40)), Laid(500, 423, faint)),
    ]
    found = read(draw(pieces, 640))
    assert centres_match(centres(found), pieces, within=3)
    assert flaws(found) == {None: len(pieces)}


def test_a_dark_piece_beside_a_vivid_one_is_found():
    pieces = [Laid(200, 200, (10, 150, 250)), Laid(200, 245, (45, 45, 50))]
    assert centres_match(centres(read(draw(pieces, 640))), pieces)


@pytest.mark.parametrize("y", [243, 245, 247])
def test_a_pale_piece_beside_a_dark_one_is_not_chopped_up_along_its_veins(y):
    dark = (10, 40, 60)
    bgr = draw(pieces := [Laid(200, 200, dark), Laid(200, y, (117, 131, 140))], 640)
    for vein in (y - 4, y + 10):
        cv2.line(bgr, (188, vein), (212, vein + 3), dark, 2)
    assert centres_match(centres(read(bgr)), pieces, within=3)


def crumbs_against(pieces, first_turns):
    rng, crumbs = np.random.default_rng(0), []
    for x, y, _, radius, slimness, _ in pieces:
        for turn in np.cumsum([rng.uniform(*first_turns), rng.uniform(0.8, 2.6)]):
            size = rng.uniform(2, 4.5)
            right = (radius + size - 1) * np.cos(turn)
            down = (radius * slimness + size - 1) * np.sin(turn)
            crumbs.append(Laid(x + right, y + down, (90, 110, 130), size))
    return crumbs


def test_two_crumbs_against_a_piece_cut_no_sliver_off_it():
    pieces = [piece._replace(radius=18, angle=0) for piece in scattered(5120)]
    crumbs = crumbs_against(pieces, (0, 2 * np.pi))
    assert centres_match(centres(read(draw(pieces + crumbs, 5120))), pieces, within=4)


def test_two_crumbs_cut_no_sliver_off_a_piece_that_touches_another():
    spots = [(x, y) for y in range(60, 5060, 70) for x in range(60, 600, 130)]
    crumbed = [Laid(x, y, radius=18, angle=0) for x, y in spots]
    pieces = crumbed + [Laid(x + 39, y, KINDS["brown"], angle=0) for x, y in spots]
    crumbs = crumbs_against(crumbed, (1.2, 2.4))
    assert centres_match(centres(read(draw(pieces + crumbs, 5120))), pieces, within=4)


@pytest.mark.parametrize(("radius", "slimness", "down"), [(22, 0.7, 32), (26, 0.6, 35)])
def test_three_pieces_tight_round_a_small_gap_are_each_parted_whole(radius, slimness, down):
    pair = [Laid(200 + side * radius, 200, radius=radius, slimness=1) for side in (-1, 1)]
    pieces = [*pair, Laid(200, 200 + down, KINDS["brown"], 20, slimness)]
    assert centres_match(centres(read(draw(pieces, 640))), pieces, within=2.5)


@pytest.mark.parametrize("glint", [(201, 190), (197, 190), (200, 200), (195, 208)])
def test_a_chipped_piece_with_a_glint_stays_whole_beside_another(glint):
    pieces = [Laid(200, 200, slimness=0.9, angle=0), Laid(240, 200, KINDS["brown"], 20, 0.9, 0)]
    bgr = draw(pieces, 640, grooves=0)
    cv2.circle(bgr, (179, 200), 8, WHITE, -1), cv2.circle(bgr, glint, 2, WHITE, -1)
    assert centres_match(centres(read(bgr)), pieces, within=3)


def test_a_piece_as_slim_as_a_crumb_is_parted_from_its_neighbour():
    pieces = [Laid(200, 200), Laid(200, 237, radius=16, slimness=0.3)]
    assert centres_match(centres(read(draw(pieces, 640))), pieces, within=3)


def test_crumbs_and_stains_are_no_pieces():
    stain = np.zeros((640, 640), np.float32)
    cv2.circle(stain, (400, 300), 24, 0.35, -1)
    crumbs = [Laid(x, 200, radius=5) for x in range(50, 600, 50)]
    bgr = draw([Laid(100, 400), *crumbs], 640, light=1 - cv2.GaussianBlur(stain, (0, 0), 18))
    assert centres_match(centres(read(bgr)), [Laid(100, 400)])


@pytest.mark.parametrize("width", [6, 9])
def test_a_groove_that_wanders_makes_no_pieces_and_ties_none_together(width):
    pieces = [Laid(300, 700), Laid(300, 790), Laid(342, 745)]
    bare, bgr = draw([], belt=BLUE), draw(pieces, belt=BLUE)
    for y, swelling in enumerate(np.rint(2.5 * np.sin(np.arange(200) / 4)).astype(int), 650):
        streak = np.s_[y, 316 - swelling : 316 + width + swelling]
        is_bare = abs(bgr[streak].astype(int) - bare[streak]).max(axis=1) < 10
        bgr[streak][is_bare] = 200, 115, 75
    found = read(bgr)
    assert centres_match(centres(found), pieces, within=3)
    assert flaws(found) == {None: len(pieces)}


def test_a_piece_in_the_hollow_of_another_hides_neither():
    bgr = draw([Laid(300, 300, radius=17, slimness=1)], 640)
    cv2.ellipse(bgr, (300, 300), (26, 26), 0, 40, 320, KINDS["brown"], 10)
    assert sorted(round(piece.place.area_px, -3) for piece in read(bgr)) == [1000, 2000]


def test_a_piece_that_is_not_all_in_view_says_why():
    found = read(draw([Laid(3, 200), Laid(636, 300), Laid(300, 4), Laid(300, 638)], 640))
    assert flaws(found) == {"cut-by-frame": 2, "no-frame": 2}


@pytest.mark.parametrize("rows", [1300, 1342, 1407])
def test_a_strip_that_ends_within_a_band_has_no_pieces_beyond_its_end(rows):
    found = read(draw(pieces := scattered(), rows))
    assert centres_match(centres(found), pieces)


def test_pictures_narrower_than_a_piece_are_refused():
    with pytest.raises(InputError, match="1 pixels wide is narrower than the shortest piece"):
        read(draw([], columns=1))


def test_missing_belt_is_reported_and_cuts_the_pieces_across_it():
    bgr = draw([Laid(100, 640), Laid(200, 700), Laid(300, 768), Laid(400, 900)])
    reader = BeltReader(SIZES, 1.0, BeltLight())
    found = reader.read(Rows(Frame(bgr[:640]), 0, 1.0)) + reader.skip(Missing(640, 768))
    found += reader.read(Rows(Frame(bgr[768:]), 768, 1.0))
    assert [(p.judgement.flaw, p.open_start, p.open_end) for p in found] == [
        ("no-frame", False, True),
        ("no-frame", True, False),
        (None, False, False),
    ]
    assert found[2].start_mm == pytest.approx(900 - 22, abs=1.5)
    assert [(belt.start_mm, belt.end_mm) for belt in reader.take_unjudged()] == [(640, 768)]


def test_belt_after_a_gap_reads_exactly_as_a_recording_that_begins_there():
    bgr, reader = draw(scattered(1920), 1920), BeltReader(SIZES, 1.0, BeltLight())
    reader.read(Rows(Frame(bgr[:640]), 0, 1.0))
    reader.skip(Missing(640, 770))
    found = reader.read(Rows(Frame(bgr[770:]), 770, 1.0)) + reader.finish()
    pairs = list(zip(found, read(bgr[770:]), strict=True))
    assert len(pairs) > 100
    assert all(np.array_equal(live.judgement.margin, again.margin) for live, again in pairs)


def test_an_opening_that_waited_too_long_is_unjudged_and_changes_no_later_piece():
    bgr, reader = draw(scattered()), BeltReader(SIZES, 1.0, BeltLight(), most_held_px=150)
    found = [each.judgement for each in reader.read(Rows(Frame(bgr), 0, 1.0)) + reader.finish()]
    unjudged = [(belt.start_mm, belt.end_mm, belt.was_read) for belt in reader.take_unjudged()]
    assert unjudged == [(0, 128, True), (128, 256, True), (256, 384, True)]
    later = [piece for piece in read(bgr) if piece.place.end[1] > 384]
    assert [piece.place for piece in found] == [piece.place for piece in later]


def test_belt_between_two_gaps_is_unjudged_if_it_is_too_short_to_learn_from():
    bgr, reader = draw(scattered()), BeltReader(SIZES, 1.0, BeltLight())
    reader.read(Rows(Frame(bgr[:640]), 0, 1.0))
    reader.skip(Missing(640, 768))
    assert reader.read(Rows(Frame(bgr[768:896]), 768, 1.0)) + reader.skip(Missing(896, 1024)) == []
    assert [belt[:2] for belt in map(astuple, reader.take_unjudged())] == [(640, 768), (768, 1024)]


def test_a_long_chain_holds_nothing_back_and_each_of_its_pieces_is_found_once():
    pieces = [Laid(320, y) for y in range(700, 1230, 43)]
    bgr, reader, found = draw(pieces), BeltReader(SIZES, 1.0, BeltLight()), []
    for top in range(0, 1280, 128):
        found += reader.read(Rows(Frame(bgr[top : top + 128]), top, 1.0))
        assert top < 512 or reader.settled_to_mm >= top + 128 - 4.2 * SIZES.longest_px
    found = [piece.judgement for piece in found + reader.finish()]
    assert centres_match(centres(found), pieces, within=3)
    assert flaws(found) == {None: len(pieces)}


def test_a_new_streak_is_cut_off_as_touching_until_it_is_learned_as_belt():
    bgr = draw([], 2560)
    bgr[640:, 300:330] = KINDS["brown"]
    found = read(bgr)
    assert set(flaws(found)) == {"touching"}
    assert max(piece.place.end[1] - piece.place.start[1] for piece in found) < 7 * SIZES.longest_px
    assert max(piece.place.end[1] for piece in found) < 2400


@pytest.mark.parametrize(
    "light",
    [
        np.linspace(1.1, 0.6, 1280),
        np.where(np.arange(1280) < 700, 1.0, 0.7),
        1 + 0.1 * np.sin(np.arange(1280) / 16),
    ],
    ids=["drift", "step", "flicker"],
)
def test_light_that_changes_loses_no_piece_and_makes_none(light):
    found = read(draw(pieces := scattered(), light=light[:, None]))
    assert centres_match(centres(found), pieces)


@pytest.mark.parametrize(("dark_to", "lit_from"), [(1920, 1920), (7040, 12032)])
def test_belt_is_unjudged_when_the_lamp_goes_out_and_read_again_when_it_returns(dark_to, lit_from):
    rows = np.arange(lit_from + 1280)
    light = np.where((rows >= 1280) & (rows < dark_to), 0.02, 1.0)[:, None]
    pieces = [piece for piece in scattered(len(rows)) if piece.y > lit_from]
    reader, bgr = BeltReader(SIZES, 1.0, BeltLight()), draw(pieces, len(rows), light=light)
    found = reader.read(Rows(Frame(bgr), 0, 1.0)) + reader.finish()
    assert centres_match([piece.judgement.place.centre for piece in found], pieces)
    assert {1280, 1792} <= {belt.start_mm for belt in reader.take_unjudged()}


def test_belt_is_read_again_after_the_lamp_goes_out_before_the_belt_is_proven():
    rows = np.arange(2560)
    light = np.where((rows >= 640) & (rows < 1280), 0.02, 1.0)[:, None]
    pieces = [piece for piece in scattered(2560) if piece.y > 1700]
    reader = BeltReader(SIZES, 1.0, BeltLight())
    found = reader.read(Rows(Frame(draw(pieces, 2560, light=light)), 0, 1.0)) + reader.finish()
    assert centres_match([piece.judgement.place.centre for piece in found], pieces)
    assert {640, 1280} <= {belt.start_mm for belt in reader.take_unjudged()}


def unaccounted(pieces, bgr, lost_top=None):
    """How many lie neither within an outline's box nor on unjudged belt."""
    reader, found = BeltReader(SIZES, 1.0, BeltLight()), []
    for top in range(0, len(bgr), 128):
        rows = Rows(Frame(bgr[top : top + 128]), top, 1.0)
        found += reader.skip(Missing(top, top + 128)) if top == lost_top else reader.read(rows)
    is_told = np.zeros(bgr.shape[:2], bool)
    for each in found + reader.finish():
        top, bottom, left, right = map(int, each[:4])
        is_told[top:bottom, left:right] = True
    for belt in reader.take_unjudged():
        is_told[int(belt.start_mm) : int(belt.end_mm)] = True
    return sum(not is_told[int(piece.y), int(piece.x)] for piece in pieces)


@pytest.mark.parametrize("lost_top", [None, 1152], ids=["unbroken", "after a gap"])
@pytest.mark.parametrize(("count", "rows"), [(300, 640), (1200, 2560), (900, 640)])
def test_a_crowd_is_not_learned_as_the_belt(count, rows, lost_top):
    places = np.random.default_rng(0).uniform((0, 1280), (640, 1280 + rows), (count, 2))
    crowd = [Laid(x, y) for x, y in places]
    bgr = draw(scattered(1200) + crowd, 1920 + rows, belt=BLACK)
    assert unaccounted(crowd, bgr, lost_top) <= 0.02 * count


@pytest.mark.parametrize("count", [300, 500])
def test_a_heap_at_the_start_is_soon_forgotten(count):
    heap = [Laid(x, y) for x, y in np.random.default_rng(0).uniform(0, 640, (count, 2))]
    later = [piece for piece in scattered(3200) if piece.y > 2000]
    found = read(draw(heap + later, 3200))
    assert centres_match([centre for centre in centres(found) if centre[1] > 2000], later)


def test_memory_does_not_grow_with_the_belt():
    bgr, reader, used = draw(scattered(640), 640), BeltReader(SIZES, 1.0, BeltLight()), []
    reader.read(Rows(Frame(bgr), 0, 1.0))
    tracemalloc.start()
    for number in range(1, 21):
        reader.read(Rows(Frame(bgr), 640 * number, 1.0))
        reader.take_glimpses()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[7] < bgr.nbytes / 10


@pytest.fixture(scope="module")
def sorters(tmp_path_factory):
    def taught(belt, method):
        folder = tmp_path_factory.mktemp("wide")
        teach(folder / "r.yaml", write_photos(folder / "photos", belt), {"method": method})
        return load_sorter(folder / "r.yaml")

    return {
        "white": taught(WHITE, "auto"),
        "rings": taught(WHITE, "rings"),
        "cut out": taught((255, 0, 0), "auto"),
    }


@pytest.mark.parametrize(
    ("recipe", "belt", "lamp"),
    [("white", WHITE, 1.0), ("rings", WHITE, 0.8), ("cut out", BLUE, 1.0)],
)
def test_a_piece_gets_its_class_wherever_it_lies_in_uneven_light(sorters, recipe, belt, lamp):
    sorter, light = sorters[recipe], lamp * np.linspace(1.2, 0.8, 640)
    bgr = draw(pieces := scattered(640), 640, belt=belt, light=light)
    found = read(bgr, taught=sorter.taught_belt_colour)
    judged = judge_found(found, sorter)
    assert [each.best for each in judged] == [kind_at(centre, pieces) for centre in centres(found)]
    assert sum(each.reason == "foreign" for each in judged) <= 0.1 * len(pieces)


def test_the_photo_that_is_kept_of_a_piece_shows_it_alone_and_gets_its_verdict(sorters):
    sorter, pieces = sorters["white"], [Laid(100, 100), Laid(100, 143, KINDS["brown"])]
    found = read(draw(pieces, 640, light=FALLING_OFF), taught=sorter.taught_belt_colour)
    for piece, on_belt in zip(found, judge_found(found, sorter), strict=True):
        [in_photo] = sorter.judge_all(Frame(piece.photo()[0])).judgements
        assert in_photo.best == on_belt.best == kind_at(piece.place.centre, pieces)
        assert in_photo.piece.place.area_px == pytest.approx(piece.place.area_px, rel=0.05)


def test_the_real_belt_has_its_peanuts_on_the_dark_side_too(real_photos):
    photos = sorted((real_photos / "peanut-belt").iterdir())[20:22]
    bgr = np.vstack([read_photo(photo).bgr() for photo in photos])
    peanuts = [p for p in read(bgr, 1000, PieceSizes(40, 140)) if p.place.area_px >= 1100]
    assert 10 <= sum(piece.place.centre[0] > 2550 for piece in peanuts) <= 11  # model-labelled


def test_worn_belt_after_smooth_belt_makes_no_pieces_of_its_scuffs(real_photos):
    photos = sorted((real_photos / "peanut-belt").iterdir())
    usual = np.median([read_photo(photo).bgr()[::50] for photo in photos[::5]], axis=(0, 1))
    smooth = (usual + np.random.default_rng(0).normal(0.5, 1.5, (3200, 2848, 3))).clip(0, 255)
    worn, sizes = np.vstack([read_photo(photo).bgr() for photo in photos[:2]]), PieceSizes(78, 185)
    after_smooth = read(np.vstack([smooth.astype(np.uint8), worn]), sizes=sizes)
    assert len(after_smooth) == pytest.approx(len(read(worn, sizes=sizes)), rel=0.1)


def test_the_whole_recording_has_its_count_and_other_blocks_give_the_same_pieces(real_photos):
    photos = sorted((real_photos / "peanut-belt").iterdir())
    seen = find_on_strip(photos, "nugget", Optics())
    places = [piece.judgement.piece.place for photo in seen for piece in photo.pieces]
    peanuts = [place for place in places if place.area_px >= 1100]
    assert len(peanuts) == pytest.approx(4180, rel=0.05)  # model-labelled
    assert not KDTree([place.centre for place in places]).query_pairs(3), "counted twice"

    def blocks(height):
        held = np.empty((0, 2848, 3), np.uint8)
        for photo in photos:
            rows = np.vstack([held, read_photo(photo).bgr()])
            *whole, held = np.split(rows, range(height, len(rows), height))
            yield from map(Frame, whole)
        yield Frame(held)

    reader, found = BeltReader(sizes_seen_in(blocks(333)), 1.0, BeltLight()), []
    for number, block in enumerate(blocks(333)):
        found += [each.judgement.place for each in reader.read(Rows(block, 333 * number, 1.0))]
    found += [each.judgement.place for each in reader.finish()]
    assert len(set(peanuts) & set(found)) >= 0.995 * len(peanuts)
    assert len(found) <= 1.005 * len(places)
