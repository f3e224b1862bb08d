import subprocess
import sys

import numpy as np
import pytest

from hw_sim.pictures.parquet import draw_slab
from sortd.vision.imaging.frame import Frame
from sortd.vision.methods.catalogue import method_names
from sortd.vision.methods.registry import method_named
from sortd.vision.segment.cutout import cut_out


@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_every_method_that_a_recipe_can_name_is_there(product):
    for name in method_names(product):
        method = method_named(name, product)
        assert (method.name, method.product) == (name, product)
        assert len(set(method.block_names)) == len(method.blocks)


@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_each_of_autos_blocks_has_a_spread_for_each_feature(product):
    method = method_named("auto", product)
    picture = draw_slab("dark", np.random.default_rng(0), (320, 240), skew_deg=20).bgr
    prepared = method.prepare([cut_out(Frame(picture), product)])
    for block in method.blocks[: -1 if product == "slab" else None]:
        assert block.measure(prepared).size == len(block.spreads), block.name


def test_a_new_folder_is_all_that_a_recipe_needs_to_name_a_method(tmp_path):
    (tmp_path / "gloss").mkdir()
    (tmp_path / "gloss" / "__init__.py").write_text('NAMES = {"slab": ("gloss",)}')
    program = (
        "import sys; from sortd.vision import methods; methods.__path__.append(sys.argv[1]);"
        "from sortd.settings.recipe import Recipe;"
        "print(Recipe(product='slab', method='gloss').method, 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]) == b"gloss False\n"
