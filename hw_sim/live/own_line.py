"""A machine from a user's own line file, as `sortd check --settings` gives it."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hw_sim.errors import BadInput
from hw_sim.pictures.parquet import FIVE_MEGAPIXELS
from hw_sim.pictures.scene import VGA, Size
from hw_sim.scenario import MAX_FRAME_PX, ControllerSetup
from hw_sim.world.geometry import GateGeometry, Geometry
from hw_sim.world.machines import LINES_PER_BLOCK, parquet, wide_belt, workshop

Settings = dict[str, Any]

SHORTEST_SLAB_MM = 100.0
USUAL_PITCHES = {"nugget": 2.2, "slab": 1.5}  # in longest pieces
LEAST_VIEW = 1.15  # in longest pieces
SHORTEST_PIECE_PX = 16
TRAVEL = {"x": "right", "y": "down"}


def product_of(settings: Settings) -> str:
    is_long = settings["belt"]["longest_piece_mm"] >= SHORTEST_SLAB_MM
    return "slab" if is_long and not _banks_mm(settings) else "nugget"


def geometry_of(settings: Settings, product: str, frame: Size | None, path: Path) -> Geometry:
    """The file is taken to be true. What it cannot say is as on the product's own machine."""
    controller, belt, camera = settings["controller"], settings["belt"], settings["camera"]
    usual, scale = parquet() if product == "slab" else workshop(), camera["mm_per_pixel"]
    travel = TRAVEL.get(camera["travel"], camera["travel"])
    pitch_mm = belt["longest_piece_mm"] * USUAL_PITCHES[product]
    if banks_mm := _banks_mm(settings):
        usual = wide_belt(sensor=camera["sensor"])
        travel = "up" if camera["sensor"] == "line" else travel
        # The belt is as well covered as the wide belt's is.
        sizes = belt["longest_piece_mm"] / usual.longest_piece_mm
        pitch_mm = usual.pitch_mm * sizes**2 * usual.view_across_mm / banks_mm
        if not (frame or camera["region"]):
            size = 2 * round(banks_mm / scale / 2), usual.view_px[0]
            frame = size[::-1] if travel in ("right", "left") else size
    along_px, across_px = _view_px(settings, product, frame, travel in ("right", "left"))
    if (
        max(along_px, across_px) > MAX_FRAME_PX
        or belt["shortest_piece_mm"] < SHORTEST_PIECE_PX * scale
    ):
        raise BadInput(
            f"{path}: at {scale:g} mm a pixel, these pieces cannot be drawn",
            f"The shortest needs {SHORTEST_PIECE_PX} pixels, and a frame may be {MAX_FRAME_PX}."
            " Check camera.mm_per_pixel, belt.shortest_piece and belt.longest_piece.",
        )
    headroom = belt["max_speed_mm_per_s"] / belt["speed_mm_per_s"] - 1
    gates = sorted(settings["gates"].items(), key=lambda gate: gate[1]["distance_mm"])
    return replace(
        usual,
        link=controller["link"],
        scan_s=controller["scan_s"],
        stamps=controller["stamps"],
        queue=controller["queue"],
        baud=controller["baud"],
        encoder=belt["encoder"],
        counts_per_mm=belt["counts_per_mm"],
        speed_mm_per_s=belt["speed_mm_per_s"],
        speed_variation=min(usual.speed_variation, headroom) if belt["encoder"] else 0.0,
        max_speed_mm_per_s=belt["max_speed_mm_per_s"],
        ramp_s=max(usual.ramp_s, belt["ramp_time_s"]),
        stall_s=belt["stall_time_s"],
        backlash_mm=belt["backlash_mm"],
        rollback_mm=min(usual.rollback_mm, belt["backlash_mm"] * 2 / 3),
        tolerance_mm=belt["tolerance_mm"],
        shift_mm=min(usual.shift_mm, belt["tolerance_mm"] / 2),
        longest_piece_mm=belt["longest_piece_mm"],
        shortest_piece_mm=belt["shortest_piece_mm"],
        pitch_mm=pitch_mm,
        widths_mm=None,
        skew_deg=usual.skew_deg if belt["longest_piece_mm"] > along_px * scale else 0.0,
        sensor=camera["sensor"],
        debounce_mm=settings["fork"]["debounce_mm"],
        camera_mm=camera["distance_mm"],
        travel=travel,
        mm_per_pixel=scale,
        view_mm=along_px * scale,
        view_across_mm=across_px * scale,
        readout_s=camera["transfer_time_s"],
        transfer_s=camera["transfer_time_s"],
        gates=tuple(
            GateGeometry(name, **{key: gate[key] for key in gate if key != "output"})
            for name, gate in gates
        ),
        exit_fork_mm=settings["inputs"]["exit_fork_mm"],
    )


def _banks_mm(settings: Settings) -> float:
    """How much belt the widest bank covers; 0 on a line with none."""
    return float(
        max(
            abs(gate["last_nozzle_mm"] - gate["first_nozzle_mm"]) * count / (count - 1)
            if count > 1
            else 0
            for gate in settings["gates"].values()
            for count in [gate["nozzles"]]
        )
    )


def _view_px(settings: Settings, product: str, frame: Size | None, runs_along_x: bool) -> Size:
    """Along the belt, and across it. Only `camera.region` tells how large the frames are."""
    camera = settings["camera"]
    if region := camera["region"]:
        frame = frame or (region["width"], region["height"])
    if frame:
        return frame if runs_along_x else frame[::-1]
    if product == "slab":
        return (
            (LINES_PER_BLOCK, FIVE_MEGAPIXELS[1]) if camera["sensor"] == "line" else FIVE_MEGAPIXELS
        )
    least_px = 8 * math.ceil(
        LEAST_VIEW * settings["belt"]["longest_piece_mm"] / camera["mm_per_pixel"] / 8
    )
    return max(VGA[0], least_px), max(VGA[1], least_px)


def controller_of(settings: Settings) -> ControllerSetup:
    """How the registers are laid out and sent. Where they are served is left open."""
    controller = settings["controller"]
    same = {key: controller[key] for key in ("baud", "unit", "write_address", "read_address")}
    try:
        return ControllerSetup(
            **same,
            low_word_first=controller["word_order"] == "low-first",
            read_write=controller["read_write"],
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(
            f"controller.{first['loc'][0]} cannot be simulated: {first['msg']}"
        ) from None


def kept_keys(settings: Settings) -> Settings:
    """What bears on sorting, though the world has no figure for it. No address or path is here."""
    controller, belt, camera = settings["controller"], settings["belt"], settings["camera"]

    def times(section: Settings, *keys: str) -> Settings:
        return {key: f"{section[f'{key}_s'] * 1e6:.0f} us" for key in keys}

    return {
        "controller": times(controller, "timeout", "poll", "watchdog")
        | {"clock_error": f"{controller['clock_error'] * 100:g}%"}
        | ({"output_delay": None} if controller["output_delay_s"] is None else {}),
        "belt": times(belt, "ramp_time", "count_time"),
        "camera": times(camera, "trigger_delay")
        | {key: camera[key] for key in ("trigger", "travel")},
        "inputs": {key: on for key, on in settings["inputs"].items() if isinstance(on, bool)},
        "rejection_run": settings["rejection_run"],
    }
