"""Finds copies of one photo, even saved again, scaled, brightened, mirrored, turned or sheared."""

import math
import zlib

import cv2
import numpy as np
from scipy import fft
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.cutout import CutOut

_SIDE = 32
_FORMAT_1_SIDE = 16
_SAMPLED_SIDE = 128
_FEWEST_MARKS = 30
# Correlations, by the print's side. Separate pieces seldom pass 0.6, or 0.75 in the smaller print.
_ALIKE = {_SIDE: 0.7, _FORMAT_1_SIDE: 0.8}
_IDENTICAL = 0.995
_MOST_BRIGHTENING = 1.5
_MOST_TINT = 0.02  # in each channel's share of the colour
_CANDIDATES = 16
_BLOCK = 512


def fingerprint(piece: CutOut, format_1: bool = False) -> Array:
    """The piece's own markings, without the outline and shading that others share; then its BGR.

    The piece is stretched until it is round, so its copies differ only by a turn or a mirroring.
    A model of format 1 holds smaller prints, stretched only along the picture's axes.
    """
    side = _FORMAT_1_SIDE if format_1 else _SIDE
    # Placed by the mask's moments, which a ragged edge moves less than it does a bounding box.
    moments = cv2.moments(piece.mask, binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    slant = 0.0 if format_1 else moments["mu11"]
    variances, axes = np.linalg.eigh([[moments["mu20"], slant], [slant, moments["mu02"]]])
    step = 4 * axes * np.sqrt(np.abs(variances) / moments["m00"]) @ axes.T / _SAMPLED_SIDE
    placing = np.column_stack([step, centre - step.sum(axis=1) * (_SAMPLED_SIDE - 1) / 2])
    grey = cv2.cvtColor(piece.pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    size, flags = (_SAMPLED_SIDE, _SAMPLED_SIDE), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = (cv2.warpAffine(plane, placing, size, flags=flags) for plane in (grey, piece.mask))
    small, cover = (cv2.resize(p, (side, side), interpolation=cv2.INTER_AREA) for p in fine)
    inside = cv2.erode(cover, np.ones((3, 3), np.uint8)) > 250
    detail = (small - cv2.blur(small, (3, 3))) * inside
    # Compressed, so that one glint in the same place does not make two pieces alike.
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    if np.count_nonzero(np.abs(detail) > 0.1) < _FEWEST_MARKS:
        # Too plain or too thin to be known again, unless by its very pixels.
        seed = zlib.crc32(piece.pixels.tobytes())
        detail = np.random.default_rng(seed).normal(size=detail.shape)
    colour = cv2.mean(piece.pixels, piece.mask)[:3]
    return np.append(detail * 127 / np.abs(detail).max(), colour).round().astype(np.int16)


def are_format_1(prints: Array) -> bool:
    return _side(prints) == _FORMAT_1_SIDE


def copies(prints: Array, among: Array) -> Array:
    """Rows of (index in `prints`, index in `among`) for each pair that shows the same picture."""
    theirs = _ring_spectra(among)
    ours = theirs if prints is among else _ring_spectra(prints)
    pairs = []
    for row, candidates in enumerate(_candidates(ours, theirs)):
        likeness = _best_correlation(ours[row], theirs[candidates])
        colour, colours = prints[row, -3:], among[candidates, -3:]
        alike = likeness > _ALIKE[_side(among)]
        if alike.sum() == _CANDIDATES:
            # Markings that a crowd shares are the product's. Only the very same picture counts.
            alike = (likeness > _IDENTICAL) & (np.abs(colours - colour).max(axis=1) <= 1)
        pairs += [(row, other) for other in candidates[alike & _same_colour(colour, colours)]]
    return np.array(pairs, np.intp).reshape(-1, 2)


def merge_groups(named_groups: list[str | None], pairs: Array) -> Array:
    """A number for each photo, shared by all that a group's name or a chain of pairs links."""
    count = len(named_groups)
    first = {name: index for index, name in reversed(list(enumerate(named_groups))) if name}
    named = [(index, first[name] if name else index) for index, name in enumerate(named_groups)]
    links = np.concatenate([pairs, np.array(named, np.intp).reshape(-1, 2)])
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _side(prints: Array) -> int:
    return math.isqrt(prints.shape[1] - 3)


def _ring_spectra(prints: Array) -> Array:
    """Prints × rings × frequencies round each ring. A turn changes only their phases."""
    side = _side(prints)
    radii = np.arange(1, side // 2 - 1, dtype=np.float32)[:, None]
    angles = np.linspace(0, 2 * np.pi, 3 * side, endpoint=False, dtype=np.float32)
    xs, ys = ((side - 1) / 2 + radii * along(angles) for along in (np.cos, np.sin))
    spectra = np.empty((len(prints), len(radii), len(angles) // 2 + 1), np.complex64)
    for row, marks in enumerate(prints[:, :-3]):
        rings = cv2.remap(marks.reshape(side, side).astype(np.float32), xs, ys, cv2.INTER_CUBIC)
        rings = (rings - rings.mean(axis=1, keepdims=True)) * np.sqrt(radii)  # by area
        spectra[row] = fft.rfft(rings / (np.linalg.norm(rings) + 1e-6))
    return spectra


def _candidates(ours: Array, theirs: Array) -> Array:
    """For each of ours, those of theirs whose spectra are nearest in magnitude."""
    rows, others = (np.abs(spectra).reshape(len(spectra), -1) for spectra in (ours, theirs))
    half_norms, count = np.square(others).sum(axis=1) / 2, min(_CANDIDATES, len(others))
    blocks = (half_norms - rows[at : at + _BLOCK] @ others.T for at in range(0, len(rows), _BLOCK))
    return np.concatenate([block.argpartition(count - 1)[:, :count].copy() for block in blocks])


def _best_correlation(spectrum: Array, others: Array) -> Array:
    """Over every turn, mirrored or not."""
    products = [(others * view).sum(axis=1) for view in (spectrum.conj(), spectrum)]
    turns = 4 * (spectrum.shape[1] - 1)  # twice as many as there are samples round a ring
    return np.asarray(2 * fft.irfft(products, turns).max(axis=(0, 2)))


def _same_colour(colour: Array, others: Array) -> Array:
    """But for brightening. Pieces from one mould have the same markings in every colour."""
    level, levels = colour.sum() + 3, others.sum(axis=1) + 3
    tints = np.abs((others + 1) / levels[:, None] - (colour + 1) / level).max(axis=1)
    return np.asarray(
        (tints <= _MOST_TINT) & (np.abs(np.log(levels / level)) <= math.log(_MOST_BRIGHTENING))
    )
