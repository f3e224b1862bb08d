"""The commented files that a new line or a new recipe starts from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sortd.settings.links import LINKS
from sortd.settings.units import SHARE
from sortd.settings.yaml.editing import as_yaml

LINE_SCHEMA = "line.schema.json"
RECIPE_SCHEMA = "recipe.schema.json"

# No address is filled in, so that sortd never calls a device that the user has not named.
_ETHERNET = """\
  # host: 192.0.2.10        # the PLC's address: write it, and remove the first #
  # port: 502
"""
_SERIAL_PORT = """\
  device: /dev/serial/by-id/NAME   # list that folder to find its name
"""
_PLC_PORT = """\
  baud: 115200
  parity: none
"""
_SCAN = """\
  scan: {scan:<19} # the PLC's longest scan
"""
_COMMANDED_PLC = """\
  stamps: scan              # latched, if hardware watches the fork and switches the outputs
  queue: {queue:<18} # how many commands its program holds
"""

_MEGA = """\
  queue: 128                # how many commands a Mega holds
"""

_LINE = """\
# yaml-language-server: $schema={schema}
#
# The line file. Every key is explained in docs/line-file.md.
# Set what is marked SET, then follow docs/commissioning.md: `sortd calibrate` measures what is
# marked MEASURED. All distances are along the belt, from {origin}.
format: 1
name: line-1

controller:                 # SET
{controller}
belt:
  counts_per_mm: 10         # MEASURED. With no encoder, replace this with "encoder: false".
  speed: 500 mm/s           # MEASURED
  max_speed: 650 mm/s       # SET: the fastest that the drive can ever run it
  ramp_time: 300 ms         # SET: the least that it takes between rest and that speed
  backlash: 1.5 mm          # SET: more than a stopped belt rolls back
  tolerance: {tolerance:<14} # SET: how far a piece may slide, and a distance be out
  shortest_piece: {shortest_piece:<9} # SET
  longest_piece: {longest_piece:<10} # SET

camera:
  # producer: /opt/vendor/producer.cti   # else GENICAM_GENTL64_PATH is searched
{sensor}  # serial: 40012345                     # needed if there are several cameras
  # trigger_line: Line1     # the camera's input that the pulse is wired to
  exposure: 100 us          # SET
  gain: 0 dB
  transfer_time: {transfer_time:<10} # SET: one frame over the camera's cable
  stamp_delay: 0 ms         # MEASURED
  distance: {camera_distance:<15} # MEASURED
  mm_per_pixel: {mm_per_pixel:<11} # MEASURED
  travel: {travel:<17} # MEASURED: right, left, down or up

gates:                      # SET: one for each bin. Pieces that no gate takes ride to the end.
{gates}
inputs:                     # SET: the sensors that are wired to the controller
  emergency_stop: false
  air_pressure: false
  bin_full: false

recipes: recipes            # the operators' folder
state: state                # records and kept pictures
"""

_AIR_JET = """\
  lane_{output}:
    output: {output}
    kind: air-jet
    width: 5 mm             # SET: how much belt the jet touches
    stroke: 10 ms           # SET: the shortest that moves a piece
    max_stroke: 100 ms      # SET: the longest that the valve allows
    recovery: 5 ms          # SET
    jitter: {jitter:<15} # SET: how far either delay varies, each way{board}
    distance: {distance:<13} # MEASURED
    opening_delay: 5 ms     # MEASURED
    closing_delay: 5 ms     # MEASURED
"""

_PUSHER = """\
  lane_{output}:
    output: {output}
    kind: pusher
    width: 100 mm           # SET: the length of its face
    stroke: 200 ms          # SET: the shortest that moves a piece
    max_stroke: 1 s         # SET: the longest that the valve allows
    recovery: 100 ms        # SET
    jitter: {jitter:<15} # SET: how far either delay varies, each way{board}
    distance: {distance:<13} # MEASURED
    opening_delay: 150 ms   # MEASURED
    closing_delay: 300 ms   # MEASURED
"""

_BANK = """\
  lane_{output}:
    output: {output}
    nozzles: {nozzles}
    # max_open: 16          # the most valves that the air can feed at once
    width: 4 mm             # SET: how much belt a jet touches, along the belt
    stroke: 3 ms            # SET: the shortest that moves a piece
    max_stroke: 100 ms      # SET: the longest that a valve allows
    recovery: 1 ms          # SET
    jitter: {jitter:<15} # SET: how far either delay varies, each way{board}
    distance: {distance:<13} # MEASURED
    first_nozzle: {first:<9} # MEASURED: across, from the picture's middle
    last_nozzle: {last:<10} # MEASURED
    opening_delay: 2 ms     # MEASURED
    closing_delay: 2 ms     # MEASURED
"""

_SENSOR = "  # sensor: line                         # for a line-scan camera\n"
_WIDE_SENSOR = "  sensor: line              # SET: or area\n"


class _Usual(NamedTuple):
    """The figures that a kind of line starts with."""

    gate: str
    first_gate_mm: int
    step_mm: int
    jitter_ms: float
    scan: str
    keys: Mapping[str, str]


_SINGLE_FILE = {
    "origin": "the fork's beam",
    "sensor": _SENSOR,
    "travel": "x",
    "mm_per_pixel": "0.1",
}
_NUGGETS = {
    "tolerance": "1 mm",
    "shortest_piece": "5 mm",
    "longest_piece": "15 mm",
    "transfer_time": "3 ms",
    "camera_distance": "60 mm",
}
_SLABS = {
    "tolerance": "6 mm",
    "shortest_piece": "400 mm",
    "longest_piece": "2200 mm",
    "transfer_time": "50 ms",
    "camera_distance": "400 mm",
}
_WIDE = {
    "origin": "where the feeder drops pieces",
    "sensor": _WIDE_SENSOR,
    "travel": "up",
    "mm_per_pixel": "0.2",
    "transfer_time": "8 ms",
    "camera_distance": "200 mm",
}
_USUAL = {
    "nugget": _Usual(_AIR_JET, 250, 60, 1, "2 ms", _SINGLE_FILE | _NUGGETS),
    "slab": _Usual(_PUSHER, 3400, 2500, 20, "10 ms", _SINGLE_FILE | _SLABS),
    "wide": _Usual(_BANK, 500, 200, 0.3, "2 ms", _NUGGETS | _WIDE),
}
# What the sketch can add to a valve's own jitter: see docs/firmware.md.
UNO_JITTER_MS, MEGA_JITTER_MS = 0.1, 0.4
NOZZLE_PITCH_MM = 10

_RECIPE = """\
# A recipe. Every key is explained in docs/recipes.md.
# A running line takes up a saved change between two pieces.
format: 1

# After changing these, run `sortd teach` on this file again.
{taught}
# The share of sorted pieces that may be wrong. With a lower limit, more pieces ride on unsorted.
max_error: {max_error}

# Each class goes to a gate of the line file, or to "default", the end of the belt.
# "others: default" stands for every class that is not listed.
{lanes}"""


def new_line_text(product: str, link: str, gates: int, nozzles: int = 1) -> str:
    is_wide, half_mm = nozzles > 1, NOZZLE_PITCH_MM * (nozzles - 1) / 2
    usual, controller = _USUAL["wide" if is_wide else product], _controller_text(link)
    board_ms = 0 if LINKS[link].is_plc else MEGA_JITTER_MS if is_wide else UNO_JITTER_MS
    if is_wide and board_ms:
        controller += _MEGA
    gate_keys = {
        "jitter": f"{usual.jitter_ms + board_ms:g} ms",
        "board": f", and the board's {board_ms:g} ms" if board_ms else "",
        "nozzles": nozzles,
        "first": f"{-half_mm:g} mm",
        "last": f"{half_mm:g} mm",
    }
    distances_mm = (usual.first_gate_mm + index * usual.step_mm for index in range(gates))
    return _LINE.format(
        schema=LINE_SCHEMA,
        controller=controller.format(scan=usual.scan, queue=256 if is_wide else 64),
        gates="".join(
            usual.gate.format(output=output, distance=f"{distance_mm} mm", **gate_keys)
            for output, distance_mm in enumerate(distances_mm, start=1)
        ),
        **usual.keys,
    )


def _controller_text(link: str) -> str:
    kind, text = LINKS[link], f"  link: {link}\n"
    if not kind.is_plc:
        return text + _SERIAL_PORT
    text += (_ETHERNET if kind.wire == "ethernet" else _SERIAL_PORT + _PLC_PORT) + _SCAN
    return text + _COMMANDED_PLC if kind.dialect == "gates" else text


def new_recipe_text(
    product: str,
    lanes: Mapping[str, Any],
    photos: Path | str | None = None,
    method: str = "auto",
    max_error: float = 0.05,
) -> str:
    """`photos` is written as given, and read back relative to the recipe's folder."""
    return _RECIPE.format(
        taught=as_yaml({"product": product, "method": method, "photos": photos}),
        max_error=SHARE.show(max_error),
        lanes=as_yaml({"lanes": lanes}) if lanes else "lanes:\n",
    )
