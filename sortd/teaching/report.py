"""An evaluation as one HTML file, which needs nothing beside it."""

import base64
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.teaching.drawings import GREEN
from sortd.teaching.evaluate import Evaluation
from sortd.teaching.scorecard import Mark, Scorecard, percent
from sortd.vision.segment.cutout import cut_out, outline_px

SUSPECTS = 36
_THUMBNAIL_PX = 240
_CURVE_POINTS = 400


def report_html(name: str, evaluation: Evaluation) -> str:
    card, recipe = evaluation.card, evaluation.recipe
    pages = Environment(
        loader=PackageLoader("sortd.teaching", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["percent"] = percent
    curve = _curve(card)
    worst = max(recipe.max_error, card.accepted_error or 0, *(error for _, error in curve))
    mistaken = [mark for mark in card.marks if not mark.is_right]
    suspects = sorted(mistaken, key=lambda mark: mark.own_score)[:SUSPECTS]
    return pages.get_template("report.html").render(
        name=name,
        evaluation=evaluation,
        card=card,
        curve=curve,
        top_error=min(1.0, np.ceil(worst * 1.05 / 0.05) * 0.05),
        lanes=[card.of_lane(lane) for lane in evaluation.lanes],
        reasons=Counter(m.decision.reason for m in card.marks if not m.accepted).most_common(),
        confusion=Counter((mark.class_name, mark.decision.best) for mark in card.marks),
        totals=Counter(mark.class_name for mark in card.marks),
        right=Counter(mark.class_name for mark in card.marks if mark.is_right),
        suspects=[(mark, _thumbnail(evaluation, mark)) for mark in suspects],
    )


def _curve(card: Scorecard) -> list[tuple[float, float]]:
    points = card.curve()
    # The error of the first handful says nothing, and would set the scale.
    points = points[points[:, 0] >= 0.05]
    shown = points[:: -(1 + len(points) // _CURVE_POINTS)][::-1]
    return [(share, error) for share, error in shown.tolist()]


def _thumbnail(evaluation: Evaluation, mark: Mark) -> str | None:
    """The outlined piece and a little ground, as base64 JPEG. None if the photo is not here."""
    try:
        frame = read_photo((evaluation.root or Path()) / mark.photo)
    except InputError:
        return None
    pixels = frame.bgr().copy()
    outline = outline_px(cut_out(frame, evaluation.recipe.product, evaluation.optics), frame)
    if len(outline):
        left, top, width, height = cv2.boundingRect(outline)
        margin, weight = max(width, height) // 8, 1 + max(width, height) // _THUMBNAIL_PX
        cv2.polylines(pixels, [outline], True, GREEN, weight, cv2.LINE_AA)
        rows = slice(max(0, top - margin), top + height + margin)
        pixels = pixels[rows, max(0, left - margin) : left + width + margin]
    scale = min(1.0, _THUMBNAIL_PX / max(pixels.shape))
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return base64.b64encode(cv2.imencode(".jpg", small)[1].tobytes()).decode()
