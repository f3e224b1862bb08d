"""The simulated camera's features, under their standard names, and its quirks."""

from dataclasses import dataclass, replace
from typing import Literal

from hw_sim.camera.description import Feature, Kind
from hw_sim.camera.sensor import PIXEL_FORMATS

NOMINAL_EXPOSURE_US = 100  # at this exposure and no gain, a picture is delivered as it is
RAW_GAIN_STEP_DB = 0.0359
STREAMING = "TLParamsLocked"


MakeName = Literal["plain", "basler", "baumer", "flir", "hikrobot", "ids"]


@dataclass(frozen=True)
class Make:
    """How one maker's cameras differ from the standard's plainest."""

    vendor: str = "hw_sim"
    model: str = "hw-sim"
    has_old_names: bool = False  # `ExposureTimeAbs`, `GainRaw`, the GigE latch and an 8 ns tick
    amplifiers: tuple[str, ...] = ()  # all, red, green, blue: then `Gain` is a factor for each
    balance_unity: int = 0  # if not 0, exposure and `BalanceRatio` are whole numbers
    frame_trigger: str = "FrameStart"
    latched_time: str = "TimestampLatchValue"
    output_line: str | None = None  # offered as a trigger's source, though it cannot be one
    source_needs_trigger_off: bool = False


MAKES: dict[MakeName, Make] = {
    "plain": Make(),
    "basler": Make("Basler", "acA1300-30gc", has_old_names=True),
    "baumer": Make("Baumer", "HXG20c", amplifiers=("All", "Red", "Green", "Blue")),
    "flir": Make(
        "FLIR",
        "Blackfly S",
        latched_time="Timestamp",
        output_line="Line1",
        source_needs_trigger_off=True,
    ),
    "hikrobot": Make("Hikrobot", "MV-CA", balance_unity=1024, frame_trigger="FrameBurstStart"),
    "ids": Make(
        "IDS",
        "uEye+",
        amplifiers=("AnalogAll", "DigitalRed", "DigitalGreen", "DigitalBlue"),
        frame_trigger="ExposureStart",
    ),
}


@dataclass(frozen=True)
class Quirks:
    """What real cameras are known to do."""

    make: MakeName = "plain"
    old_names: bool = False  # the same as the make "basler"
    has_latch: bool = True
    lock_s: float = 0.0  # how long it stays locked after its user dies: about 3 s on GigE
    buffer_limit_bytes: int | None = None  # what usbfs allows a USB3 camera: 16 MiB by default
    row_padding: int = 0
    pixel_formats: tuple[str, ...] = tuple(PIXEL_FORMATS)  # the first is the default
    trigger_locked_while_streaming: bool = False
    line_scan: bool = False  # its frames are blocks of lines, and one trigger starts a run of them

    @property
    def acts_as(self) -> Make:
        return MAKES["basler" if self.old_names else self.make]

    @property
    def tick_ns(self) -> int:
        return 8 if self.acts_as.has_old_names else 1


def camera_features(serial: str, size: tuple[int, int], quirks: Quirks) -> list[Feature]:
    return [
        Feature("DeviceVendorName", Kind.TEXT, "sortd", writable=False),
        Feature("DeviceModelName", Kind.TEXT, quirks.acts_as.model, writable=False),
        Feature("DeviceSerialNumber", Kind.TEXT, serial, writable=False),
        *_image_features(size, quirks),
        *_acquisition_features(quirks),
        *_brightness_features(quirks),
        *_clock_features(quirks),
    ]


def _choice(name: str, *choices: str, default: int = 0, locked_by: str | None = None) -> Feature:
    codes = {choice: code for code, choice in enumerate(choices)}
    return Feature(name, Kind.CHOICE, choices[default], choices=codes, locked_by=locked_by)


def _image_features(size: tuple[int, int], quirks: Quirks) -> list[Feature]:
    formats = {name: PIXEL_FORMATS[name] for name in quirks.pixel_formats}
    default = quirks.pixel_formats[0]
    features = [
        Feature("PixelFormat", Kind.CHOICE, default, choices=formats, locked_by=STREAMING),
        Feature("PayloadSize", Kind.INTEGER, writable=False),
        Feature("GammaEnable", Kind.FLAG),
    ]
    for extent, offset, full in zip(("Width", "Height"), ("OffsetX", "OffsetY"), size, strict=True):
        step = 1 if full % 2 else 2  # a sensor made to fit real photographs may be any size
        features += [
            Feature(f"{extent}Max", Kind.INTEGER, full, writable=False),
            Feature(extent, Kind.INTEGER, full, (8, f"{extent}Room"), step, locked_by=STREAMING),
            Feature(offset, Kind.INTEGER, 0, (0, f"{offset}Room"), 2, locked_by=STREAMING),
            Feature(f"{extent}Room", Kind.INTEGER, writable=False),
            Feature(f"{offset}Room", Kind.INTEGER, writable=False),
        ]
    return features


def _acquisition_features(quirks: Quirks) -> list[Feature]:
    lock = STREAMING if quirks.trigger_locked_while_streaming else None
    make = quirks.acts_as
    selectors = ["AcquisitionStart", make.frame_trigger, *["LineStart"] * quirks.line_scan]
    sources = ["Software", "Line0", "Line1", "Line2", *["Encoder0"] * quirks.line_scan]
    source_lock = "TriggerMode" if make.source_needs_trigger_off else lock
    return [
        Feature(STREAMING, Kind.INTEGER),
        _choice("AcquisitionMode", "Continuous", "SingleFrame", locked_by=STREAMING),
        Feature("AcquisitionStart", Kind.COMMAND),
        Feature("AcquisitionStop", Kind.COMMAND),
        replace(_choice("TriggerSelector", *selectors), selects=("TriggerMode", "TriggerSource")),
        _choice("TriggerMode", "Off", "On", locked_by=lock),
        _choice("TriggerSource", *sources, locked_by=source_lock),
        *(_output_features(make.output_line) if make.output_line else ()),
        _choice("TriggerActivation", "RisingEdge", "FallingEdge"),
        Feature("TriggerSoftware", Kind.COMMAND),
    ]


def _output_features(line: str) -> list[Feature]:
    return [_choice("LineSelector", line), replace(_choice("LineMode", "Output"), writable=False)]


def _brightness_features(quirks: Quirks) -> list[Feature]:
    make = quirks.acts_as
    suffix, unity = "Abs" if make.has_old_names else "", make.balance_unity
    kind = Kind.INTEGER if unity else Kind.FLOAT
    exposure = Feature(f"ExposureTime{suffix}", kind, NOMINAL_EXPOSURE_US, (10, 100_000))
    gain = Feature("Gain", Kind.FLOAT, 0.0, (0, 24))
    ratio = Feature(f"BalanceRatio{suffix}", kind, unity or 1.0, (1, 4095) if unity else (0.25, 8))
    colours = [
        _choice("BalanceRatioSelector", "Red", "Green", "Blue"),
        replace(ratio, locked_by="BalanceWhiteAuto"),
    ]
    if make.has_old_names:
        gain = Feature("GainRaw", Kind.INTEGER, 0, (0, 512))
    elif make.amplifiers:
        gain = Feature("Gain", Kind.FLOAT, 1.0, (1, 16))
        colours = [replace(_choice("GainSelector", *make.amplifiers), selects=("Gain",))]
    return [
        # As from the factory, these are on, and what they control cannot be written.
        *(
            _choice(name, "Off", "Once", "Continuous", default=2)
            for name in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
        ),
        replace(exposure, locked_by="ExposureAuto"),
        replace(gain, locked_by="GainAuto"),
        *colours,
    ]


def _clock_features(quirks: Quirks) -> list[Feature]:
    if not quirks.has_latch:
        return []
    if not quirks.acts_as.has_old_names:
        return [
            Feature("TimestampLatch", Kind.COMMAND),
            Feature(quirks.acts_as.latched_time, Kind.INTEGER, writable=False),
        ]
    return [
        Feature("GevTimestampControlLatch", Kind.COMMAND),
        Feature("GevTimestampValue", Kind.INTEGER, writable=False),
        Feature("GevTimestampTickFrequency", Kind.INTEGER, 10**9 // quirks.tick_ns, writable=False),
    ]
