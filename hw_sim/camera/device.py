"""The camera's state, as its registers show and change it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from hw_sim.camera.description import XML_ADDRESS, Kind, describe, lay_out
from hw_sim.camera.features import NOMINAL_EXPOSURE_US, RAW_GAIN_STEP_DB, Quirks, camera_features
from hw_sim.camera.sensor import Readout

_STANDARD_NAMES = {
    "ExposureTimeAbs": "ExposureTime",
    "BalanceRatioAbs": "BalanceRatio",
    "GevTimestampControlLatch": "TimestampLatch",
    "GevTimestampValue": "TimestampLatchValue",
    "Timestamp": "TimestampLatchValue",
}
_SELECTORS = {
    "BalanceRatio": "BalanceRatioSelector",
    "Gain": "GainSelector",
    "TriggerMode": "TriggerSelector",
    "TriggerSource": "TriggerSelector",
}
# How far each of a region's numbers can go depends on its partner.
_ROOM = {
    "WidthRoom": ("WidthMax", "OffsetX"),
    "OffsetXRoom": ("WidthMax", "Width"),
    "HeightRoom": ("HeightMax", "OffsetY"),
    "OffsetYRoom": ("HeightMax", "Height"),
}


@dataclass(frozen=True)
class Settings:
    acquiring: bool
    trigger: Literal["hardware", "software", "free-running"]
    trigger_source: str
    exposure_s: float
    readout: Readout

    @property
    def pixel_format(self) -> str:
        return self.readout.pixel_format

    @property
    def payload_bytes(self) -> int:
        return self.readout.payload_bytes


class Device:
    def __init__(
        self,
        serial: str,
        size: tuple[int, int],
        quirks: Quirks,
        clock_ns: Callable[[], int],
        on_software_trigger: Callable[[], None],
    ) -> None:
        self._quirks = quirks
        self._clock_ns = clock_ns
        self._on_software_trigger = on_software_trigger
        self._registers = lay_out(camera_features(serial, size, quirks))
        self._defaults = {
            _STANDARD_NAMES.get(feature.name, feature.name): feature.default
            for feature in self._registers.values()
        }
        self._xml = describe(self._registers, quirks.acts_as.vendor)
        self.on_stop: Callable[[], None] = lambda: None
        self.power_on()

    def power_on(self) -> None:
        self._written: dict[tuple[str, str | None], Any] = {}
        self.stop()

    def stop(self) -> None:
        self._acquiring = False
        self.on_stop()
        self._written["TLParamsLocked", None] = 0
        self.settings = self._derive_settings()

    def value(self, name: str, selected: str | None = None) -> Any:
        if name in _ROOM:
            whole, taken = _ROOM[name]
            return self.value(whole) - self.value(taken)
        if name == "PayloadSize":
            return self.settings.payload_bytes
        return self._written.get(self._key(name, selected), self._defaults.get(name, 0))

    def read(self, address: int, size: int) -> bytes:
        """Raises KeyError where there is no register, as `write` does."""
        if address == 0:
            return f"local:camera.xml;{XML_ADDRESS:x};{len(self._xml):x}".encode().ljust(
                size, b"\0"
            )
        if address >= XML_ADDRESS:
            return self._xml[address - XML_ADDRESS :][:size]
        feature = self._registers[address]
        return feature.pack(self.value(_STANDARD_NAMES.get(feature.name, feature.name)))

    def write(self, address: int, data: bytes) -> None:
        feature = self._registers[address]
        name = _STANDARD_NAMES.get(feature.name, feature.name)
        if name == "TimestampLatch":
            self._written["TimestampLatchValue", None] = self._clock_ns() // self._quirks.tick_ns
        elif name == "TriggerSoftware":
            if self.settings.acquiring and self.settings.trigger == "software":
                self._on_software_trigger()
        else:
            if feature.kind is Kind.COMMAND:
                self._acquiring = name == "AcquisitionStart"
                if not self._acquiring:
                    self.on_stop()
            else:
                value = feature.unpack(data)
                # The sensor counts its exposure in whole microseconds.
                exact = round(float(value)) if name == "ExposureTime" else value
                self._written[self._key(name)] = exact
            self.settings = self._derive_settings()

    def _key(self, name: str, selected: str | None = None) -> tuple[str, str | None]:
        return name, (selected or self.value(_SELECTORS[name])) if name in _SELECTORS else None

    def _levels(self) -> tuple[float, float, float]:
        """What blue, green and red are multiplied by."""
        value, make = self.value, self._quirks.acts_as
        level = value("ExposureTime") / NOMINAL_EXPOSURE_US
        if make.amplifiers:
            gain, red, green, blue = (value("Gain", each) for each in make.amplifiers)
        else:
            gain = 10 ** ((value("Gain") + value("GainRaw") * RAW_GAIN_STEP_DB) / 20)
            gain /= make.balance_unity or 1
            red, green, blue = (value("BalanceRatio", each) for each in ("Red", "Green", "Blue"))
        return level * gain * blue, level * gain * green, level * gain * red

    def _derive_settings(self) -> Settings:
        value, make = self.value, self._quirks.acts_as
        pulsed, other = make.frame_trigger, "AcquisitionStart"
        if self._quirks.line_scan:
            pulsed, other = other, pulsed
        source = value("TriggerSource", pulsed)
        triggered = value("TriggerMode", pulsed) == "On"
        lines = value("TriggerMode", "LineStart"), value("TriggerSource", "LineStart")
        # The world's runs are clocked by the encoder, so it has none for any other line clock.
        has_lines = (
            not self._quirks.line_scan or source == "Software" or lines == ("On", "Encoder0")
        )
        can_start = value("TriggerMode", other) == "Off" and source != make.output_line
        return Settings(
            # With the other trigger on, it waits for a start signal that never comes.
            acquiring=self._acquiring and can_start and has_lines,
            trigger=("software" if source == "Software" else "hardware")
            if triggered
            else "free-running",
            trigger_source=source,
            exposure_s=value("ExposureTime") / 1e6,
            readout=Readout(
                value("PixelFormat"),
                (value("OffsetX"), value("OffsetY"), value("Width"), value("Height")),
                self._levels(),
                self._quirks.row_padding,
            ),
        )
