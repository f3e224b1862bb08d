"""Turns the line file's camera settings into node writes, in the order that the standard needs."""

from sortd.devices.camera.formats import best_format, format_named
from sortd.devices.camera.nodes import Nodes
from sortd.model.errors import CameraError
from sortd.settings.line import CameraSettings, LineCamera, Region, WhiteBalance

# Each feature's standard name, then the one that older cameras use.
_EXPOSURE = ("ExposureTime", "ExposureTimeAbs")
_GAIN = ("Gain", "GainAbs", "GainRaw")
_BALANCE = ("BalanceRatio", "BalanceRatioAbs")
# `GainRaw` has no unit, and its step differs between sensors, so this is nominal.
RAW_GAIN_STEP_DB = 0.0359


def write_fixed_settings(nodes: Nodes, settings: LineCamera) -> None:
    """What no recipe changes. The named nodes come before the region, which binning alters."""
    _turn_off_automatic_controls(nodes)
    nodes.write_if_offered("ExposureMode", "Timed", "camera")
    nodes.write_if_offered("AcquisitionMode", "Continuous", "camera")
    if nodes.first("TriggerMode"):
        _write_trigger(nodes, settings)
    for name, value in settings.nodes.items():
        nodes.write(name, value, f"camera.nodes.{name}")
    nodes.write_if_offered("TriggerSelector", "FrameStart", "camera.trigger")


def _turn_off_automatic_controls(nodes: Nodes) -> None:
    for name in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto"):
        nodes.write_if_offered(name, "Off", "camera")


def _write_trigger(nodes: Nodes, settings: LineCamera) -> None:
    key = "camera.trigger"
    selectors = nodes.choices("TriggerSelector")
    if "FrameStart" in selectors:
        # Another trigger that was left on would hold back every frame.
        for selector in selectors:
            nodes.write("TriggerSelector", selector, key)
            if nodes.is_writable("TriggerMode"):
                nodes.write("TriggerMode", "Off", key)
        nodes.write("TriggerSelector", "FrameStart", key)
    nodes.write("TriggerSource", trigger_source(settings), "camera.trigger_line")
    if settings.trigger == "hardware":
        nodes.write_if_offered("TriggerActivation", "RisingEdge", key)
    nodes.write("TriggerMode", "On", key)


def trigger_source(settings: LineCamera) -> str:
    return settings.trigger_line if settings.trigger == "hardware" else "Software"


def write_geometry(nodes: Nodes, settings: CameraSettings) -> None:
    """Cameras lock these while they stream. With no region, the whole sensor is read."""
    name = settings.pixel_format
    name = name or best_format(nodes.read("PixelFormat"), nodes.choices("PixelFormat"))
    format_named(name)
    nodes.write("PixelFormat", name, "camera.pixel_format")
    _turn_off_automatic_controls(nodes)  # a camera may offer white balance only in colour

    key, region = "camera.region", settings.region
    # An offset limits the size, and the size limits the offset.
    for offset in filter(nodes.is_writable, ("OffsetX", "OffsetY")):
        nodes.write(offset, nodes[offset].min, key)
    if region is None:
        for extent in filter(nodes.is_writable, ("Width", "Height")):
            node = nodes[extent]
            nodes.write(extent, node.max - (node.max - node.min) % node.inc, key)
        return
    nodes.write("Width", region.width, key)
    nodes.write("Height", region.height, key)
    for offset, pixels in (("OffsetX", region.x), ("OffsetY", region.y)):
        if pixels:
            nodes.write(offset, pixels, key)


def write_brightness(nodes: Nodes, settings: CameraSettings) -> None:
    if settings.exposure_s is not None:
        name = nodes.first(*_EXPOSURE) or _EXPOSURE[0]
        nodes.write(name, round(settings.exposure_s * 1e6, 3), "camera.exposure")
    if settings.gain_db is not None:
        nodes.write_if_offered("GainSelector", "All", "camera.gain")
        name, gain = nodes.first(*_GAIN) or _GAIN[0], settings.gain_db
        if name == "GainRaw":
            gain = nodes[name].min + round(gain / RAW_GAIN_STEP_DB)
        nodes.write(name, gain, "camera.gain")
    if settings.white_balance is not None:
        _write_white_balance(nodes, settings.white_balance)


def _write_white_balance(nodes: Nodes, balance: WhiteBalance) -> None:
    key, channels = "camera.white_balance", nodes.choices("BalanceRatioSelector")
    for colour, ratio in balance.model_dump().items():
        channel = colour.title()
        if channel in channels:
            nodes.write("BalanceRatioSelector", channel, key)
            nodes.write(nodes.first(*_BALANCE) or _BALANCE[0], ratio, key)
        elif ratio != 1:  # many cameras hold green at 1, and offer only the other two
            raise CameraError(f"this camera has no ratio for {colour}", "Leave it out.", key)


def read_settings(nodes: Nodes) -> CameraSettings:
    """What the camera has now. None stands for a feature that it lacks."""
    exposure, gain, balance = (nodes.first(*names) for names in (_EXPOSURE, _GAIN, _BALANCE))
    gain_db = nodes.read(gain) if gain else None
    if gain == "GainRaw":
        gain_db = (gain_db - nodes[gain].min) * RAW_GAIN_STEP_DB
    ratios = {}
    for channel in ("Red", "Green", "Blue"):
        if balance and channel in nodes.choices("BalanceRatioSelector"):
            nodes.write("BalanceRatioSelector", channel, "camera.white_balance")
            ratios[channel.lower()] = nodes.read(balance)
    x, y, width, height = (
        nodes.read(name) if nodes.first(name) else 0
        for name in ("OffsetX", "OffsetY", "Width", "Height")
    )
    return CameraSettings.model_construct(
        pixel_format=nodes.read("PixelFormat"),
        exposure_s=nodes.read(exposure) / 1e6 if exposure else None,
        gain_db=gain_db,
        white_balance=WhiteBalance.model_construct(**ratios) if ratios else None,
        region=Region.model_construct(x=x, y=y, width=width, height=height),
    )
