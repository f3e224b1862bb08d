"""What a model of format 1 leaves unsaid, or names otherwise. Nothing here may ever change."""

from typing import Any

RENAMED_ARRAYS = {
    "learned/trust": "learned/ensemble_weights",
    "learned/wildness_weight": "learned/clipped_energy_weight",
}
_AUTO_BLOCKS = {
    "nugget": [
        *("lightness", "percentiles", "palette"),
        *("colour-by-zone", "colour-by-lightness", "colour-by-place", "spread-by-zone"),
        *("fine-texture", "coarse-texture", "fine-patterns", "patterns", "broad-patterns", "shape"),
    ],
    "slab": ["tone", "fine-grain", "coarse-grain", "patterns", "broad-patterns", "side-difference"],
}


def upgraded_header(values: dict[str, Any]) -> dict[str, Any]:
    """Every method but `auto` had one block, which has the method's name."""
    method = values["method"]
    return values | {"blocks": _AUTO_BLOCKS[values["product"]] if method == "auto" else [method]}
