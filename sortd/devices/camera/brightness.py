"""Exposure, gain and white balance, in whatever nodes and units the camera has for them."""

import math

from sortd.devices.camera.nodes import Nodes
from sortd.model.errors import CameraError
from sortd.settings.line import CameraSettings, WhiteBalance

# Each feature's standard name, then those that older cameras use.
_EXPOSURE = ("ExposureTime", "ExposureTimeAbs")
_GAIN = ("Gain", "GainAbs", "GainRaw")
_BALANCE = ("BalanceRatio", "BalanceRatioAbs")
_WHOLE_SENSOR = ("All", "AnalogAll")
# The entries of `GainSelector` that set a colour, on a camera with no `BalanceRatio`.
_COLOUR_GAINS = {
    "red": ("Red", "DigitalRed"),
    "green": ("Green", "GreenRed", "GreenBlue", "DigitalGreen"),
    "blue": ("Blue", "DigitalBlue"),
}
# No channel needs this ratio, so a larger number is in the camera's own units already.
LARGEST_RATIO = 32


def write_brightness(nodes: Nodes, settings: CameraSettings) -> None:
    if settings.exposure_s is not None:
        name = nodes.first(*_EXPOSURE) or _EXPOSURE[0]
        nodes.write_nearest(name, round(settings.exposure_s * 1e6, 3), "camera.exposure")
    if settings.white_balance is not None:
        for colour, ratio in settings.white_balance.model_dump().items():
            _write_ratio(nodes, colour, ratio)
    if settings.gain_db is not None:
        for amplifier in _amplifiers(nodes):
            nodes.write_if_offered("GainSelector", amplifier, "camera.gain")
            _write_gain(nodes, settings.gain_db, "camera.gain")


def read_brightness(nodes: Nodes) -> CameraSettings:
    """None stands for a feature that the camera lacks, or has in units that are not known."""
    exposure = nodes.first(*_EXPOSURE)
    ratios = {colour: ratio for colour in _COLOUR_GAINS if (ratio := _read_ratio(nodes, colour))}
    nodes.write_if_offered("GainSelector", _amplifiers(nodes)[0], "camera.gain")
    return CameraSettings.model_construct(
        exposure_s=nodes.read(exposure) / 1e6 if exposure else None,
        gain_db=_read_gain_db(nodes),
        white_balance=WhiteBalance().model_copy(update=ratios) if ratios else None,
    )


def _amplifiers(nodes: Nodes) -> list[str]:
    """The entries of `GainSelector` that together set the whole sensor's gain."""
    offered = nodes.choices("GainSelector")
    whole = [each for each in _WHOLE_SENSOR if each in offered]
    return whole[:1] or [each for each in offered if each.startswith("Tap")] or ["All"]


def _is_factor(nodes: Nodes, name: str) -> bool:
    maker = nodes.maker
    if name == "GainRaw":
        return maker.raw_gain_is_factor or nodes[name].min == maker.raw_gain_unity
    return maker.gain_is_factor and nodes[name].unit != "dB"


def _write_gain(nodes: Nodes, gain_db: float, key: str) -> None:
    """`GainRaw` has no unit, so 0 dB is its least value."""
    name, value = nodes.first(*_GAIN) or _GAIN[0], gain_db
    if nodes.first(name) and _is_factor(nodes, name):
        value = 10 ** (gain_db / 20) * (nodes[name].min if name == "GainRaw" else 1)
    elif name == "GainRaw":
        step_db = nodes.maker.raw_gain_step_db
        if gain_db and not step_db:
            cause = "this camera counts its gain in steps whose size it does not state"
            raise CameraError(cause, "Leave this out, and set GainRaw under `camera.nodes`.", key)
        value = nodes[name].min + (round(gain_db / step_db) if step_db else 0)
    nodes.write_nearest(name, value, key)


def _read_gain_db(nodes: Nodes) -> float | None:
    if (name := nodes.first(*_GAIN)) is None:
        return None
    value = float(nodes.read(name))
    if name != "GainRaw":
        return _decibels(value) if _is_factor(nodes, name) else value
    least, step_db = float(nodes[name].min), nodes.maker.raw_gain_step_db
    if value == least:
        return 0.0
    if _is_factor(nodes, name):
        return _decibels(value / least) if least else None
    return step_db and (value - least) * step_db


def _decibels(factor: float) -> float | None:
    return 20 * math.log10(factor) if factor > 0 else None


def _colour_gains(nodes: Nodes, colour: str) -> list[str]:
    offered = () if nodes.first(*_BALANCE) else nodes.choices("GainSelector")
    return [each for each in _COLOUR_GAINS[colour] if each in offered]


def _write_ratio(nodes: Nodes, colour: str, ratio: float) -> None:
    key, name = "camera.white_balance", nodes.first(*_BALANCE)
    if name and colour.title() in nodes.choices("BalanceRatioSelector"):
        nodes.write("BalanceRatioSelector", colour.title(), key)
        unity = nodes.maker.balance_unity if nodes.is_whole(name) else 1
        nodes.write_nearest(name, ratio * unity if ratio < LARGEST_RATIO else ratio, key)
    elif amplifiers := _colour_gains(nodes, colour):
        for amplifier in amplifiers:
            nodes.write("GainSelector", amplifier, key)
            _write_gain(nodes, 20 * math.log10(ratio), key)
    elif ratio != 1:  # many cameras hold green at 1, and offer only the other two
        raise CameraError(f"this camera has no ratio for {colour}", "Leave it out.", key)


def _read_ratio(nodes: Nodes, colour: str) -> float | None:
    key, name = "camera.white_balance", nodes.first(*_BALANCE)
    if name and colour.title() in nodes.choices("BalanceRatioSelector"):
        nodes.write("BalanceRatioSelector", colour.title(), key)
        unity = nodes.maker.balance_unity if nodes.is_whole(name) else 1
        return float(nodes.read(name)) / unity if nodes.first(name) else None
    for amplifier in _colour_gains(nodes, colour):
        nodes.write("GainSelector", amplifier, key)
        if (gain_db := _read_gain_db(nodes)) is not None:
            return 10 ** (gain_db / 20)
    return None
