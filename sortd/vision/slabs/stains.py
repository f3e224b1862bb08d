"""Stains, paint and holes: patches of any shape whose colour is far from the slab's own."""

import cv2
import numpy as np

from sortd.vision.slabs.face import LOG_LEVELS, Candidates, Face

FEATURES = 6
# From the logarithms of blue, green and red, to lightness, redness and yellowness.
TO_SHADES = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -1, 1], [-1, 1, 0]], np.float32)
_STAIN = np.array([0.55, 0.3, 0.34], np.float32)  # any one of these alone has a strength of 1
_FAINTEST = 0.75
_NARROWEST_MM = 6.0


def find_stains(face: Face) -> Candidates:
    pitch_mm = 4 * face.pitch_mm
    rows, columns = len(face.bgr) // 2, face.bgr.shape[1] // 2
    inside = face.inside[: 2 * rows : 2, : 2 * columns : 2]
    inside = inside & face.inside[1 : 2 * rows : 2, 1 : 2 * columns : 2]
    bgr = cv2.resize(face.bgr[: 2 * rows, : 2 * columns], (columns, rows))
    shades = cv2.transform(cv2.LUT(bgr, LOG_LEVELS), TO_SHADES / _STAIN[:, None])
    ranked = np.sort(shades[::4, ::2][inside[::4, ::2] > 0], axis=0)
    boxes, features = [], []
    if len(ranked):
        shades = cv2.transform(shades, np.column_stack([np.eye(3), -ranked[len(ranked) // 2]]))
        distance = cv2.sqrt(cv2.transform(shades * shades, np.ones((1, 3))))
        odd = cv2.compare(distance, _FAINTEST, cv2.CMP_GT) & inside  # type: ignore[call-overload]
        side = 2 * round(_NARROWEST_MM / pitch_mm / 2 - 0.51) + 1
        odd = cv2.morphologyEx(odd, cv2.MORPH_OPEN, np.ones((max(3, side),) * 2, np.uint8))
        for contour in cv2.findContours(odd, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, wide, long = cv2.boundingRect(contour)
            patch = np.s_[y : y + long, x : x + wide]
            shade = cv2.mean(shades[patch], odd[patch])[:3]
            boxes.append((x + wide / 2, y + long / 2, wide, long))
            features.append((np.linalg.norm(shade), *shade, wide * pitch_mm, long * pitch_mm))
    shaped = np.array(features, np.float32).reshape(-1, FEATURES)
    return Candidates(np.array(boxes, np.float32).reshape(-1, 4) * pitch_mm, shaped[:, 0], shaped)
