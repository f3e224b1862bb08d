"""Turns the line file's camera settings into node writes, in the order that the standard needs."""

from sortd.devices.camera import triggers
from sortd.devices.camera.brightness import read_brightness, write_brightness
from sortd.devices.camera.formats import best_format, format_named
from sortd.devices.camera.nodes import Nodes
from sortd.settings.camera import BLOCK_LINES
from sortd.settings.line import CameraSettings, LineCamera, Region


def set_up(nodes: Nodes, settings: LineCamera) -> LineCamera:
    """Returns the settings, with the trigger line that was taken."""
    named = list(settings.nodes.items())
    # Loading a user set undoes everything, so it comes first, with the nodes that lead up to it.
    loaded = list(settings.nodes).index("UserSetLoad") + 1 if "UserSetLoad" in settings.nodes else 0
    for name, value in named[:loaded]:
        nodes.write(name, value, f"camera.nodes.{name}")
    _turn_off_automatic_controls(nodes)
    nodes.write_if_offered("ExposureMode", "Timed", "camera")
    nodes.write_if_offered("AcquisitionMode", "Continuous", "camera")
    if nodes.first("TriggerMode"):
        triggers.select_pulsed_trigger(nodes, settings)
        if settings.trigger == "hardware":
            line = triggers.input_line(nodes, settings)
            settings = settings.model_copy(update={"trigger_line": line})
        triggers.write_trigger(nodes, settings)
    # These come before the region, which binning alters.
    for name, value in named[loaded:]:
        nodes.write(name, value, f"camera.nodes.{name}")
    triggers.select_pulsed_trigger(nodes, settings)
    write_geometry(nodes, settings)
    if settings.sensor == "line" and settings.region is None:
        nodes.write("Height", min(BLOCK_LINES, nodes["Height"].max), "camera.region")
    write_brightness(nodes, settings)
    return settings


def _turn_off_automatic_controls(nodes: Nodes) -> None:
    for name in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto"):
        nodes.write_if_offered(name, "Off", "camera")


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


def read_settings(nodes: Nodes) -> CameraSettings:
    """What the camera has now. None stands for a feature that it lacks."""
    x, y, width, height = (
        nodes.read(name) if nodes.first(name) else 0
        for name in ("OffsetX", "OffsetY", "Width", "Height")
    )
    region = Region.model_construct(x=x, y=y, width=width, height=height)
    geometry = {"pixel_format": nodes.read("PixelFormat"), "region": region}
    return read_brightness(nodes).model_copy(update=geometry)
