"""The line file that a technician who measured perfectly would write for a simulated line."""

from collections.abc import Mapping
from typing import Any

from hw_sim.world.geometry import GateGeometry, Geometry


def line_file(
    geometry: Geometry,
    controller: Mapping[str, Any] | None = None,
    camera: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """What the YAML would hold. `controller` and `camera` add the devices' addresses."""
    counting: dict[str, Any] = (
        {"counts_per_mm": geometry.counts_per_mm}
        if geometry.encoder
        else {"encoder": False, "count_time": _ms(min(100e-6, geometry.stall_s / 6))}
    )
    width_px, height_px = geometry.frame_px
    joining = {"sensor": geometry.sensor, "region": {"width": width_px, "height": height_px}}
    return {
        "name": "simulated",
        "controller": {
            "link": geometry.link,
            **(controller or {}),
            "scan": _ms(geometry.scan_s),
            "stamps": geometry.stamps,
            **({"output_delay": _ms(geometry.output_delay_s)} if geometry.output_delay_s else {}),
            "queue": geometry.queue,
            **({"poll": "5 ms"} if geometry.is_wide else {}),  # it has no fork to hear of
        },
        "belt": {
            **counting,
            "speed": f"{geometry.speed_mm_per_s:.0f} mm/s",
            "max_speed": f"{geometry.max_speed_mm_per_s:.0f} mm/s",
            "ramp_time": _ms(geometry.ramp_s),
            "backlash": _mm(geometry.backlash_mm),
            "stall_time": _ms(geometry.stall_s),
            "tolerance": _mm(geometry.tolerance_mm),
            "longest_piece": _mm(geometry.longest_piece_mm),
            "shortest_piece": _mm(geometry.shortest_piece_mm),
        },
        **({} if geometry.is_wide else {"fork": {"debounce": _mm(geometry.debounce_mm)}}),
        "camera": {
            **(camera or {}),
            **(joining if geometry.joins_pictures else {}),
            "distance": _mm(geometry.camera_mm),
            "travel": geometry.travel,
            "mm_per_pixel": geometry.mm_per_pixel,
            "transfer_time": _ms(geometry.transfer_s),
        },
        "gates": {
            gate.name: {
                "output": output,
                "kind": gate.kind,
                "distance": _mm(gate.distance_mm),
                "width": _mm(gate.width_mm),
                "opening_delay": _ms(gate.opening_delay_s),
                "closing_delay": _ms(gate.closing_delay_s),
                "jitter": _ms(gate.jitter_s),
                "stroke": _ms(gate.stroke_s),
                **({"max_stroke": _ms(gate.max_stroke_s)} if gate.max_stroke_s else {}),
                "recovery": _ms(gate.recovery_s),
                "feedback": gate.feedback,
                **(_bank(gate) if gate.nozzles > 1 else {}),
            }
            for output, gate in enumerate(geometry.gates, 1)
        },
        "inputs": {"emergency_stop": True, "air_pressure": True, "bin_full": True}
        | ({"exit_fork": _mm(geometry.exit_fork_mm)} if geometry.exit_fork_mm else {}),
        **({"records": {"disk_limit": "30 GB"}} if geometry.is_wide else {}),  # holds a shift
    }


def _bank(gate: GateGeometry) -> dict[str, Any]:
    return {
        "nozzles": gate.nozzles,
        "first_nozzle": _mm(gate.first_nozzle_mm),
        "last_nozzle": _mm(gate.last_nozzle_mm),
    } | ({"max_open": gate.max_open} if gate.max_open < gate.nozzles else {})


def _mm(length_mm: float) -> str:
    return f"{round(length_mm, 2):.10g} mm"


def _ms(time_s: float) -> str:
    microseconds = round(time_s * 1e6)
    return f"{microseconds} us" if microseconds % 1000 else f"{microseconds // 1000} ms"
