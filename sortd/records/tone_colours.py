"""The mean colour of each tone in a batch, beside the last batch that had that tone."""

import math
import sqlite3
from typing import Any

import cv2
import numpy as np

_MEANS = """
    SELECT batch, batches.name, recipe, class, sum(slabs) AS slabs,
        sum(l_sum) / sum(slabs), sum(a_sum) / sum(slabs), sum(b_sum) / sum(slabs)
    FROM tone_sums JOIN versions ON version = recipe_version JOIN batches ON batches.id = batch
"""


def tone_colours(database: sqlite3.Connection, batch: int) -> list[dict[str, Any]]:
    """From light to dark within each recipe. Oak's `dark` is compared only with oak's."""
    tones = []
    own = f"{_MEANS} WHERE batch = ? GROUP BY recipe, class ORDER BY recipe, 6 DESC"
    for row in database.execute(own, (batch,)).fetchall():
        earlier = database.execute(
            f"{_MEANS} WHERE batch < ? AND recipe = ? AND class = ?"
            " GROUP BY batch ORDER BY batch DESC LIMIT 1",
            (batch, row["recipe"], row["class"]),
        ).fetchone()
        compared = earlier and _colour(earlier) | {
            "batch": earlier["batch"],
            "name": earlier["name"],
            "delta_e": math.dist(row[-3:], earlier[-3:]),
        }
        named = {"recipe": row["recipe"], "class": row["class"]}
        tones.append(named | _colour(row) | {"earlier": compared})
    return tones


def _colour(row: sqlite3.Row) -> dict[str, Any]:
    lab = list(row[-3:])
    rgb = cv2.cvtColor(np.array([[lab]], np.float32), cv2.COLOR_Lab2RGB)[0, 0]
    shown = bytes(np.rint(255 * rgb.clip(0, 1)).astype(np.uint8))
    return {"slabs": row["slabs"], "lab": lab, "colour": f"#{shown.hex()}"}
