"""Which of a camera's triggers the controller's pulse drives, and where it comes from."""

from sortd.devices.camera.nodes import Nodes
from sortd.model.errors import CameraError
from sortd.settings.line import LineCamera

KEY = "camera.trigger"
# The first that the camera offers. For a line-scan camera it starts a run of blocks.
_PULSED_TRIGGERS = {
    "area": ("FrameStart", "ExposureStart", "FrameBurstStart"),
    "line": ("AcquisitionStart", "FrameBurstStart"),
}
_BURST_LENGTHS = ("AcquisitionBurstFrameCount", "AcquisitionFrameCount")
_ENCODER_SOURCES = ("Encoder0", "EncoderModuleOut", "ShaftEncoderModuleOut")
_LINE_SOURCE = "TriggerSource[LineStart]"


def input_line(nodes: Nodes, settings: LineCamera) -> str:
    """The line file's. Else the default if that is an input, or the first that is one."""
    lines = [each for each in nodes.choices("TriggerSource") if each.startswith("Line")]
    inputs = [each for each in lines if _can_be_input(nodes, each)] or lines
    wanted = {each.lower(): each for each in lines}.get(settings.trigger_line.lower())
    if wanted in inputs:
        return str(wanted)
    if inputs and "trigger_line" not in settings.model_fields_set:
        return inputs[0]
    if wanted:
        cause = f"{wanted} is an output on this camera"
        raise CameraError(cause, f"Its inputs are {', '.join(inputs)}.", "camera.trigger_line")
    return settings.trigger_line


def write_trigger(nodes: Nodes, settings: LineCamera) -> None:
    # Another trigger that was left on would hold back every frame.
    for selector in nodes.choices("TriggerSelector"):
        nodes.write("TriggerSelector", selector, KEY)
        if nodes.is_writable("TriggerMode"):
            nodes.write("TriggerMode", "Off", KEY)
    if settings.sensor == "line":
        _clock_lines_by_the_encoder(nodes, settings)
    if select_pulsed_trigger(nodes, settings) != "FrameStart":
        _write_burst_length(nodes, is_run=settings.sensor == "line")
    if settings.trigger == "hardware":
        if settings.trigger_line in nodes.choices("LineSelector"):
            nodes.write("LineSelector", settings.trigger_line, "camera.trigger_line")
            if nodes.is_writable("LineMode"):
                nodes.write_if_offered("LineMode", "Input", "camera.trigger_line")
        nodes.write("TriggerSource", settings.trigger_line, "camera.trigger_line")
        nodes.write_if_offered("TriggerActivation", "RisingEdge", KEY)
    else:
        nodes.write("TriggerSource", "Software", KEY)
    nodes.write("TriggerMode", "On", KEY)


def select_pulsed_trigger(nodes: Nodes, settings: LineCamera) -> str | None:
    """The trigger's other nodes, and its software command, then refer to it."""
    offered, wanted = nodes.choices("TriggerSelector"), _PULSED_TRIGGERS[settings.sensor]
    if selector := next((each for each in wanted if each in offered), None):
        nodes.write("TriggerSelector", selector, KEY)
    elif settings.sensor == "line":
        cause = f"this camera has neither an {' nor a '.join(wanted)} trigger"
        raise CameraError(cause, "One of them must start each run of blocks.", "camera.sensor")
    return selector


def can_divert_while_streaming(nodes: Nodes, settings: LineCamera) -> bool:
    needs_stop = settings.sensor == "line" or nodes.maker.source_needs_trigger_off
    return not needs_stop and nodes.is_writable("TriggerSource")


def divert_while_stopped(nodes: Nodes, settings: LineCamera, source: str) -> None:
    """A camera that streams with its trigger off would run free."""
    if settings.sensor == "line":
        # A picture of sortd's own is one block, and must come even if the belt stands.
        nodes.write("TriggerSelector", "LineStart", KEY)
        nodes.write("TriggerMode", "Off" if source == "Software" else "On", KEY)
        select_pulsed_trigger(nodes, settings)
        _write_burst_length(nodes, is_run=source != "Software")
    nodes.write("TriggerMode", "Off", KEY)
    nodes.write("TriggerSource", source, KEY)
    nodes.write("TriggerMode", "On", KEY)


def _write_burst_length(nodes: Nodes, is_run: bool) -> None:
    if name := next(filter(nodes.is_writable, _BURST_LENGTHS), None):
        nodes.write(name, nodes[name].max if is_run else 1, KEY)


def _can_be_input(nodes: Nodes, line: str) -> bool:
    """Of a line that the camera does not describe, it says yes."""
    if line not in nodes.choices("LineSelector"):
        return True
    nodes.write("LineSelector", line, "camera.trigger_line")
    if nodes.is_writable("LineMode"):
        return "Input" in nodes.choices("LineMode")
    return not nodes.first("LineMode") or bool(nodes.read("LineMode") == "Input")


def _clock_lines_by_the_encoder(nodes: Nodes, settings: LineCamera) -> None:
    if "LineStart" not in nodes.choices("TriggerSelector"):
        cause = "this camera has no LineStart trigger"
        raise CameraError(cause, "If it is an area camera, leave this out.", "camera.sensor")
    nodes.write("TriggerSelector", "LineStart", KEY)
    offered = nodes.choices("TriggerSource")
    source = settings.nodes.get(_LINE_SOURCE)
    source = source or next((each for each in _ENCODER_SOURCES if each in offered), None)
    if source is None:
        raise CameraError(
            "sortd cannot tell which of this camera's inputs is the encoder",
            f'Set "{_LINE_SOURCE}" to one of {", ".join(offered)}.',
            "camera.nodes",
        )
    nodes.write("TriggerSource", source, f"camera.nodes.{_LINE_SOURCE}")
    nodes.write("TriggerMode", "On", KEY)
