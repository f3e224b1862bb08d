"""The named machines. Their figures are a catalogue's, and never change to suit sortd."""

from dataclasses import replace

from hw_sim.errors import BadInput
from hw_sim.world.geometry import GateGeometry, Geometry

CAMERA_MM = 50.0
FRAME_PERIOD_S = 1 / 200
EXPOSURE_S = 100e-6
LINES_PER_BLOCK = 128
WIDE_AREA_LINES = 512

# For `fastest`.
CAMERA_TO_GATE_S = 0.25
SLOWEST_BELT_MM_PER_S = 300.0
IRREGULARITY = 0.25
SPEED_HEADROOM = 0.05


def workshop(rate_per_s: float = 15.0) -> Geometry:
    """Nuggets past six air jets, with an Arduino Uno and no sensors on the gates."""
    jets = _six_jets(
        width_mm=5.0, delay_s=0.005, jitter_s=0.001, stroke_s=0.01, rest_s=0.005, feedback=False
    )
    return replace(_nugget_line("serial", 500.0, rate_per_s, jets), queue=32, baud=500_000)


def cell(rate_per_s: float = 40.0) -> Geometry:
    """Twice the speed, with a latching PLC, quicker valves, gate feedback and an exit fork."""
    jets = _six_jets(
        width_mm=4.0, delay_s=0.003, jitter_s=0.0005, stroke_s=0.004, rest_s=0.002, feedback=True
    )
    line = _nugget_line("modbus-tcp", 1000.0, rate_per_s, jets)
    return replace(line, queue=64, scan_s=0.001, exit_fork_mm=jets[-1].distance_mm + 60)


def parquet(sensor: str = "area") -> Geometry:
    """Strips past four pushers, with a PLC that does everything in its scan."""
    camera_mm, mm_per_pixel = 500.0, 0.12
    pushers = tuple(
        GateGeometry(
            name=f"lane_{index + 1}",
            kind="pusher",
            distance_mm=camera_mm + 3000 + 2500 * index,
            width_mm=100.0,
            opening_delay_s=0.15,
            closing_delay_s=0.3,
            stroke_s=0.2,
            recovery_s=0.1,
            jitter_s=0.02,
            max_stroke_s=1.0,
            feedback=True,
        )
        for index in range(4)
    )
    is_area = sensor == "area"
    return Geometry(
        link="modbus-tcp",
        scan_s=0.01,
        stamps="scan",
        encoder=True,
        counts_per_mm=10.0,
        speed_mm_per_s=1500.0,
        speed_variation=0.05,
        max_speed_mm_per_s=1650.0,
        stall_s=0.05,
        tolerance_mm=20.0,  # the shift, and the wheel's error over the 11 m to the last pusher
        debounce_mm=5.0,
        longest_piece_mm=2200.0,
        shortest_piece_mm=400.0,
        pitch_mm=1300.0 + 1150.0,
        camera_mm=camera_mm,
        mm_per_pixel=mm_per_pixel,
        view_mm=mm_per_pixel * (2448 if is_area else LINES_PER_BLOCK),
        exposure_s=50e-6,
        readout_s=1 / 20 - 50e-6 if is_area else 0.0,
        transfer_s=1 / 20 if is_area else 0.008,
        gates=pushers,
        view_across_mm=mm_per_pixel * 2048,
        travel="right" if is_area else "up",
        exit_fork_mm=pushers[-1].distance_mm + 2500,
        queue=64,
        spacing="gaps",
        irregularity=350 / 1150,
        touching_share=0.0,
        shift_mm=5.0,
        sensor=sensor,
        widths_mm=(70.0, 200.0),
        skew_deg=0.5,
    )


def wide_belt(rate_per_s: float = 1500.0, sensor: str = "line") -> Geometry:
    """Nuggets all over a belt of 600 mm, past two banks of 64 nozzles and a latching PLC."""
    camera_mm, belt_mm, mm_per_pixel, nozzles = 200.0, 600.0, 0.2, 64
    outermost_mm = (belt_mm - belt_mm / nozzles) / 2
    banks = tuple(
        GateGeometry(
            name=f"lane_{index + 1}",
            kind="air-jet",
            distance_mm=camera_mm + 300 + 200 * index,
            width_mm=4.0,
            opening_delay_s=0.002,
            closing_delay_s=0.002,
            stroke_s=0.002,
            recovery_s=0.001,
            jitter_s=0.0003,
            max_stroke_s=0.1,
            nozzles=nozzles,
            first_nozzle_mm=-outermost_mm,
            last_nozzle_mm=outermost_mm,
        )
        for index in range(2)
    )
    is_area = sensor == "area"
    return replace(
        _nugget_line("modbus-tcp", 2000.0, rate_per_s, banks),
        scan_s=0.001,
        queue=512,
        longest_piece_mm=12.0,
        shortest_piece_mm=6.0,
        sensor=sensor,
        camera_mm=camera_mm,
        mm_per_pixel=mm_per_pixel,
        view_mm=mm_per_pixel * (WIDE_AREA_LINES if is_area else LINES_PER_BLOCK),
        view_across_mm=belt_mm,
        travel="up",
        exposure_s=50e-6,
        readout_s=0.02 if is_area else 0.0,
        transfer_s=0.02 if is_area else 0.008,
    )


def _six_jets(
    width_mm: float, delay_s: float, jitter_s: float, stroke_s: float, rest_s: float, feedback: bool
) -> tuple[GateGeometry, ...]:
    return tuple(
        GateGeometry(
            name=f"lane_{index + 1}",
            kind="air-jet",
            distance_mm=CAMERA_MM + 150 + 60 * index,
            width_mm=width_mm,
            opening_delay_s=delay_s,
            closing_delay_s=delay_s,
            stroke_s=stroke_s,
            recovery_s=rest_s,
            jitter_s=jitter_s,
            max_stroke_s=0.1,
            feedback=feedback,
        )
        for index in range(6)
    )


def _nugget_line(
    link: str, speed_mm_per_s: float, rate_per_s: float, gates: tuple[GateGeometry, ...]
) -> Geometry:
    return Geometry(
        link=link,
        scan_s=0.0,
        stamps="latched",
        encoder=True,
        counts_per_mm=10.0,
        speed_mm_per_s=speed_mm_per_s,
        speed_variation=0.05,
        max_speed_mm_per_s=round(1.1 * speed_mm_per_s),
        stall_s=0.05,
        tolerance_mm=1.0,
        debounce_mm=0.5,
        longest_piece_mm=15.0,
        shortest_piece_mm=5.0,
        pitch_mm=speed_mm_per_s / rate_per_s,
        camera_mm=CAMERA_MM,
        mm_per_pixel=38 / 640,
        view_mm=38.0,
        exposure_s=EXPOSURE_S,
        readout_s=FRAME_PERIOD_S - EXPOSURE_S,
        transfer_s=FRAME_PERIOD_S,
        gates=gates,
    )


def fastest(
    rate_per_s: float = 100.0,
    *,
    product: str = "nugget",
    gates: int = 6,
    link: str = "modbus-tcp",
    longest_piece_mm: float | None = None,
    mm_per_pixel: float = 0.05,
    frame_width_px: int = 640,
    frame_height_px: int | None = None,
    scan_s: float = 0.0,
    stamps: str = "latched",
    regular: bool = False,
    speed_variation: float = 0.2,
    encoder: bool = True,
    sensors: bool = True,
) -> Geometry:
    """A line built to suit the rate, which nobody could buy. It measures the software's headroom.

    The faster it is, the quicker its belt, valves and camera. Its feed is even, its valves are
    exact, and its pieces stay where they lie.
    """
    slab = product == "slab"
    longest_mm = longest_piece_mm or (250.0 if slab else 16.0)
    period_s = 1 / rate_per_s
    variation = speed_variation if encoder else 0.0
    irregularity = 0.0 if regular else IRREGULARITY

    def quick_enough(usual_s: float, share_of_period: float) -> float:
        return round(min(usual_s, share_of_period * period_s), 6)

    delay_s = quick_enough(0.008 if slab else 0.001, 0.03)
    # A shorter stroke could be over before its piece came, if the scan happened not to delay it.
    stroke_s = max(scan_s, quick_enough(0.02 if slab else 0.002, 0.06))
    stall_s = quick_enough(0.005, 0.06)
    width_mm, tolerance_mm = round(longest_mm / 4, 1), round(longest_mm / 16, 1)

    # The closest pitch must hold a piece and one firing's sweep, which itself grows with the pitch.
    top_speed = 1 + variation + SPEED_HEADROOM
    sweep_s = 2 * scan_s + stroke_s + 2 * delay_s + stall_s
    room = 1 - irregularity - top_speed * sweep_s / period_s
    if room < 0.05:
        raise BadInput(
            f"no belt can carry {rate_per_s:g} pieces a second past a {scan_s * 1e3:g} ms scan",
            "Lower the rate or the scan time, or use regular spacing.",
        )
    pitch_mm = (longest_mm + width_mm + 2 * tolerance_mm) / room
    speed_mm_per_s = round(max(pitch_mm * rate_per_s, SLOWEST_BELT_MM_PER_S))
    camera_mm = round(1.5 * longest_mm + top_speed * speed_mm_per_s * sweep_s, 1)
    first_gate_mm = camera_mm + speed_mm_per_s * CAMERA_TO_GATE_S
    distances_mm = [round(first_gate_mm + 2 * index * longest_mm, 1) for index in range(gates)]
    return Geometry(
        link=link,
        scan_s=scan_s,
        stamps=stamps,
        encoder=encoder,
        counts_per_mm=10.0,
        speed_mm_per_s=speed_mm_per_s,
        speed_variation=variation,
        max_speed_mm_per_s=round(top_speed * speed_mm_per_s),
        stall_s=stall_s,
        tolerance_mm=tolerance_mm,
        debounce_mm=0.5,
        longest_piece_mm=longest_mm,
        shortest_piece_mm=round(0.6 * longest_mm, 1),
        pitch_mm=speed_mm_per_s * period_s,
        irregularity=irregularity,
        camera_mm=camera_mm,
        mm_per_pixel=mm_per_pixel,
        view_mm=mm_per_pixel * frame_width_px,
        view_across_mm=mm_per_pixel * (frame_height_px or frame_width_px * 3 // 4),
        exposure_s=quick_enough(100e-6, 0.03),
        readout_s=quick_enough(0.04 if slab else 0.002, 0.25),
        transfer_s=quick_enough(0.04 if slab else 0.002, 0.5),
        gates=tuple(
            GateGeometry(
                name=f"lane_{index + 1}",
                kind="pusher" if slab else "air-jet",
                distance_mm=distance_mm,
                width_mm=width_mm,
                opening_delay_s=delay_s,
                closing_delay_s=delay_s,
                stroke_s=stroke_s,
                recovery_s=delay_s,
                feedback=sensors,
            )
            for index, distance_mm in enumerate(distances_mm)
        ),
        exit_fork_mm=round(distances_mm[-1] + width_mm + 1.5 * longest_mm, 1) if sensors else None,
        queue=1024,
        spacing="even",
        touching_share=0.0,
        shift_mm=0.0,
        ramp_s=0.0,
        rollback_mm=0.0,
        tremble_counts=0,
        wheel_error=0.0,
    )
