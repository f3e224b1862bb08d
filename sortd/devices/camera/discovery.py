"""Loads producers through harvesters, lists their cameras, and opens one.

Only a process that will never fork may import this.
"""

import ctypes
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genicam import genapi, gentl

from sortd.model.errors import CameraError

with warnings.catch_warnings():  # importing it would change the filters for good
    from harvesters.core import Harvester

GENICAM_ERRORS = (gentl.GenericException, genapi.GenericException)
_IN_USE = (gentl.AccessDeniedException, gentl.ResourceInUseException, gentl.BusyException)
_RETRY_PAUSE_S = 0.1


@dataclass(frozen=True)
class FoundCamera:
    serial: str
    model: str
    vendor: str
    transport: str  # GEV for GigE Vision, U3V for USB3 Vision
    producer: Path


def list_cameras(producers: list[Path]) -> list[FoundCamera]:
    with _loaded(producers) as harvester:
        return [_describe(device) for device in harvester.device_info_list]


@contextmanager
def opened(
    producers: list[Path], serial: str | None, lock_wait_s: float
) -> Iterator[tuple[FoundCamera, Any]]:
    """The camera, and harvesters' acquirer for it."""
    # Each has a Harvester of its own, because `Harvester.update` destroys open cameras.
    with _loaded(producers) as harvester:
        device = _choose(harvester.device_info_list, serial)
        yield _describe(device), _acquirer(harvester, device, time.monotonic() + lock_wait_s)


@contextmanager
def _loaded(producers: list[Path]) -> Iterator[Any]:
    faults = {path: _why_unloadable(path) for path in producers}
    if all(faults.values()):
        raise CameraError(
            "; ".join(f"cannot load {path}: {fault}" for path, fault in faults.items()),
            "Install the vendor's driver for this PC, and put its libraries on LD_LIBRARY_PATH.",
            "camera.producer",
        )
    with Harvester() as harvester:
        for path in producers:
            harvester.add_file(str(path))
        try:
            harvester.update()
        except GENICAM_ERRORS as error:
            raise CameraError(
                f"the producer failed to start: {error}",
                "Check it with the vendor's own viewer.",
                "camera.producer",
            ) from None
        yield harvester


def _why_unloadable(producer: Path) -> str | None:
    try:
        library = ctypes.CDLL(str(producer.absolute()))
    except OSError as error:
        return str(error).removeprefix(f"{producer.absolute()}: ")
    return None if hasattr(library, "GCInitLib") else "it is not a GenTL producer"


def _describe(device: Any) -> FoundCamera:
    keys = ("serial_number", "model", "vendor", "tl_type")
    serial, model, vendor, transport = (device.property_dict[key] or "" for key in keys)
    return FoundCamera(
        serial, model, vendor, transport, Path(device.parent.parent.parent.path_name)
    )


def _choose(devices: list[Any], serial: str | None) -> Any:
    # Two producers may offer the same camera. The earlier one wins.
    by_serial = {_describe(device).serial: device for device in reversed(devices)}
    if serial in by_serial or (serial is None and len(by_serial) == 1):
        return by_serial[serial] if serial else devices[0]
    listed = ", ".join(f"{key} ({_describe(by_serial[key]).model})" for key in sorted(by_serial))
    if not by_serial:
        cause = f"camera {serial} was not found" if serial else "no camera was found"
        remedy = "Check its power and cable, and that `camera.producer` is its maker's."
    elif serial is None:
        cause, remedy = f"there are several cameras: {listed}", "Give one's serial number."
    else:
        cause = f"camera {serial} was not found"
        remedy = f"Check its power and cable. These were found: {listed}."
    raise CameraError(cause, remedy, "camera.serial")


def _acquirer(harvester: Any, device: Any, deadline_s: float) -> Any:
    name = f"camera {_describe(device).serial}"
    while True:
        try:
            with _sigint_handler_kept():
                return harvester.create(device)
        except _IN_USE:
            if time.monotonic() >= deadline_s:
                raise CameraError(
                    f"{name} is in use, or this user may not open it",
                    "Close the other program, and check the udev rules for a USB camera.",
                    "camera.serial",
                ) from None
            time.sleep(_RETRY_PAUSE_S)
        except GENICAM_ERRORS as error:
            raise CameraError(
                f"{name} cannot be opened: {error}", "Check its power and cable.", "camera.serial"
            ) from None


@contextmanager
def _sigint_handler_kept() -> Iterator[None]:
    """harvesters installs one that destroys the camera, whatever is being done with it."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
