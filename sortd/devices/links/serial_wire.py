"""A serial port: opened and set up by pyserial, then read on the event loop."""

import errno
import termios
from contextlib import suppress
from pathlib import Path

import serial

from sortd.devices.links.wire import Wire
from sortd.model.errors import LinkError
from sortd.model.windows import Window
from sortd.settings.line import ControllerSettings

PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
# A UART may run fast: an Uno's 115,200 baud is really 117,647.
SHORTEST_BYTE_SHARE = 0.97
STABLE_NAMES = Path("/dev/serial/by-id")


class SerialWire(Wire):
    def __init__(self, settings: ControllerSettings) -> None:
        super().__init__(str(settings.device), byte_s=settings.bits_per_byte / settings.baud)
        self._baud, self._parity = settings.baud, settings.parity
        self._stop_bits = settings.stop_bits
        # A device that is set to two stop bits may still send only one.
        shortest_bits = settings.bits_per_byte - (settings.stop_bits - 1)
        self._shortest_byte_s = SHORTEST_BYTE_SHARE * shortest_bits / settings.baud

    def between(self, sent_bytes: int, received_bytes: int) -> Window:
        # A byte counts as received before its stop bit has ended, hence one byte less each way.
        earliest_s = self.sent_s + (sent_bytes - 1) * self._shortest_byte_s
        latest_s = self.arrived_s - (received_bytes - 1) * self._shortest_byte_s
        if earliest_s <= latest_s:
            return Window(earliest_s, latest_s)
        # Faster than the baud rate allows: a board with USB of its own, which ignores the rate.
        self._shortest_byte_s = 0.0
        return super().between(sent_bytes, received_bytes)

    def abandon(self) -> None:
        """The port stays open, because opening it resets an Arduino."""
        if self.is_open:
            with suppress(termios.error):
                self._port.reset_output_buffer()

    async def _connect(self) -> int:
        try:
            self._port = serial.Serial(
                self.name,
                self._baud,
                parity=PARITIES[self._parity],
                stopbits=self._stop_bits,
                timeout=0,
                exclusive=True,
            )
        except (OSError, ValueError, termios.error) as error:
            raise self._refusal(getattr(error, "errno", None)) from error
        # Without it an FTDI adapter holds bytes for 16 ms. Other ports may refuse it.
        with suppress(ValueError):
            self._port.set_low_latency_mode(True)
        return self._port.fileno()

    def _disconnect(self) -> None:
        self._port.close()

    def _refusal(self, number: int | None) -> LinkError:
        match number:
            case errno.ENOENT:
                ports = ", ".join(sorted(map(str, STABLE_NAMES.glob("*")))) or "there are none now"
                return self.error(
                    "there is no such serial port",
                    f"Plug it in, and set `controller.device` to its name in {STABLE_NAMES},"
                    f" which survives replugging ({ports}).",
                )
            case errno.EACCES | errno.EPERM:
                return self.error(
                    "this user may not open the serial port",
                    "Add the user to the port's group, usually `dialout`, and log in again.",
                )
            case errno.EAGAIN | errno.EBUSY:
                return self.error(
                    "another program has the serial port",
                    "Stop the other sortd, or close the serial monitor.",
                )
        return self.error(
            f"it cannot be used as a serial port at {self._baud} baud with parity {self._parity}",
            "Check `controller.device`, `controller.baud` and `controller.parity`.",
        )
