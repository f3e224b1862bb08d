"""The simulated camera's features, under their standard names, and its quirks."""

from dataclasses import dataclass, replace

from hw_sim.camera.description import Feature, Kind
from hw_sim.camera.sensor import PIXEL_FORMATS

NOMINAL_EXPOSURE_US = 100.0  # at this exposure and no gain, a picture is delivered as it is
RAW_GAIN_STEP_DB = 0.0359
STREAMING = "TLParamsLocked"


@dataclass(frozen=True)
class Quirks:
    """What real cameras are known to do."""

    old_names: bool = False  # `ExposureTimeAbs`, `GainRaw` and an 8 ns tick, as a Basler ace GigE
    has_latch: bool = True
    lock_s: float = 0.0  # how long it stays locked after its user dies: about 3 s on GigE
    buffer_limit_bytes: int | None = None  # what usbfs allows a USB3 camera: 16 MiB by default
    row_padding: int = 0
    pixel_formats: tuple[str, ...] = tuple(PIXEL_FORMATS)  # the first is the default
    trigger_locked_while_streaming: bool = False
    line_scan: bool = False  # its frames are blocks of lines, and one trigger starts a run of them

    @property
    def tick_ns(self) -> int:
        return 8 if self.old_names else 1


def camera_features(serial: str, size: tuple[int, int], quirks: Quirks) -> list[Feature]:
    return [
        Feature("DeviceVendorName", Kind.TEXT, "sortd", writable=False),
        Feature("DeviceModelName", Kind.TEXT, "hw-sim", writable=False),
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
    selectors = ["AcquisitionStart", "FrameStart", *["LineStart"] * quirks.line_scan]
    sources = ["Software", "Line0", "Line1", "Line2", *["Encoder0"] * quirks.line_scan]
    return [
        Feature(STREAMING, Kind.INTEGER),
        _choice("AcquisitionMode", "Continuous", "SingleFrame", locked_by=STREAMING),
        Feature("AcquisitionStart", Kind.COMMAND),
        Feature("AcquisitionStop", Kind.COMMAND),
        replace(_choice("TriggerSelector", *selectors), selects=("TriggerMode", "TriggerSource")),
        _choice("TriggerMode", "Off", "On", locked_by=lock),
        _choice("TriggerSource", *sources, locked_by=lock),
        _choice("TriggerActivation", "RisingEdge", "FallingEdge"),
        Feature("TriggerSoftware", Kind.COMMAND),
    ]


def _brightness_features(quirks: Quirks) -> list[Feature]:
    suffix = "Abs" if quirks.old_names else ""
    if quirks.old_names:
        gain = Feature("GainRaw", Kind.INTEGER, 0, (0, 512), locked_by="GainAuto")
    else:
        gain = Feature("Gain", Kind.FLOAT, 0.0, (0, 24), locked_by="GainAuto")
    return [
        # As from the factory, these are on, and what they control cannot be written.
        *(
            _choice(name, "Off", "Once", "Continuous", default=2)
            for name in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
        ),
        Feature(
            f"ExposureTime{suffix}",
            Kind.FLOAT,
            NOMINAL_EXPOSURE_US,
            (10, 100_000),
            locked_by="ExposureAuto",
        ),
        gain,
        _choice("BalanceRatioSelector", "Red", "Green", "Blue"),
        Feature(f"BalanceRatio{suffix}", Kind.FLOAT, 1.0, (0.25, 8), locked_by="BalanceWhiteAuto"),
    ]


def _clock_features(quirks: Quirks) -> list[Feature]:
    if not quirks.has_latch:
        return []
    if not quirks.old_names:
        return [
            Feature("TimestampLatch", Kind.COMMAND),
            Feature("TimestampLatchValue", Kind.INTEGER, writable=False),
        ]
    return [
        Feature("GevTimestampControlLatch", Kind.COMMAND),
        Feature("GevTimestampValue", Kind.INTEGER, writable=False),
        Feature("GevTimestampTickFrequency", Kind.INTEGER, 10**9 // quirks.tick_ns, writable=False),
    ]
