"""The register map: the block that sortd writes, and the block that it reads back.

The docs' tables and the firmware's constants are generated from this file.
"""

from dataclasses import dataclass
from enum import IntEnum

from sortd.protocol.layout import Layout, slots, u16, u32

MAP_VERSION = 1
WORD_ORDER_MARK = 0x1234_5678
MAX_GATES = 16
SLOTS = 4


class Output(IntEnum):
    """Bits of `Request.outputs`."""

    FEEDER = 1
    ARMED = 2  # while it is off, gates are closed and commands are dropped
    GREEN = 4
    AMBER = 8
    RED = 16
    RESET_STOP = 32  # a person started the line: clears STOP_LATCHED once the button is released


class Input(IntEnum):
    """Bits of `Reply.inputs`."""

    FORK_BLOCKED = 1
    MOVING = 2  # the count rose within the stall time, and has not fallen since
    REVERSING = 4  # the count fell within the stall time, and has not risen since
    EMERGENCY_STOP = 8
    STOP_LATCHED = 16  # set with EMERGENCY_STOP; keeps the feeder and the gates off
    LOW_AIR = 32
    BIN_FULL = 64


class Result(IntEnum):
    """What became of a command."""

    FIRED = 1
    LATE = 2  # the count had already reached its position
    WRONG_EPOCH = 3  # or the wrong boot
    DROPPED = 4  # not armed, a new epoch, an emergency stop, or the watchdog
    QUEUE_FULL = 5
    NO_SUCH_GATE = 6


@dataclass(frozen=True, slots=True)
class Command:
    epoch: int = u16("The epoch in which the position was worked out.")
    piece: int = u16("The trigger's sequence number. A repeat of it is ignored.")
    gate: int = u16("The gate's output, from 1.")
    position: int = u32("The count at which to energise the valve.")
    stroke_us: int = u32("How long to keep it energised.")
    at_once: int = u16("1 for a test firing: now, armed or not, whatever position and epoch.")


@dataclass(frozen=True, slots=True)
class Request:
    nonce: int = u16("Differs in each exchange, and is echoed once the block has been acted on.")
    heartbeat: int = u16("Changes while sortd's control loop makes progress.")
    boot: int = u16("The boot that the acknowledgements and commands are for; 0 if not yet known.")
    state: int = u16("The line's state.")
    outputs: int = u16("Output bits.")
    recipe: int = u16("The number of the recipe in use; 0 if it has none.")
    trigger_ack: int = u16("Triggers up to this sequence number have been received.")
    firing_ack: int = u16("Firings up to this sequence number have been received.")
    camera_counts: int = u32("From a piece's centre at the fork to its camera pulse.")
    debounce_counts: int = u16("The beam must stay clear this far before a piece has ended.")
    stall_us: int = u32("A count that stands this long starts a new epoch.")
    max_on_ms: int = u16("No gate stays energised longer than this.")
    watchdog_ms: int = u16("If the heartbeat stands this long, all outputs but RED go off.")
    count_us: int = u16("With no encoder, one count for this much belt-running time; else 0.")
    commands: tuple[Command, ...] = slots(Command, SLOTS, "Gate commands.")


@dataclass(frozen=True, slots=True)
class Trigger:
    sequence: int = u16("Counts pieces from 1 at boot, and wraps.")
    epoch: int = u16("The epoch in which its leading edge was seen.")
    lead: int = u32("The count when the piece broke the beam.")
    trail: int = u32("The count when it cleared the beam.")
    pulse_us: int = u32("The clock at its camera pulse, or when it was given up.")
    pulsed: int = u16("0 if the epoch ended or the belt stood before the camera could be pulsed.")


@dataclass(frozen=True, slots=True)
class Firing:
    sequence: int = u16("Counts reports from 1 at boot, and wraps.")
    piece: int = u16("The piece that the command named.")
    result: int = u16("What became of the command.")
    position: int = u32("The count at that moment.")


@dataclass(frozen=True, slots=True)
class Reply:
    map_version: int = u16("The version of this map.", MAP_VERSION)
    mark: int = u32("Always 0x12345678, to show the word order.", WORD_ORDER_MARK)
    nonce: int = u16("The nonce of the last request acted on.")
    boot: int = u16("Differs after every restart, and is never 0.")
    epoch: int = u16("Rises when the count stalls or runs backwards.")
    now_us: int = u32("The controller's free-running clock.")
    count: int = u32("The encoder count.")
    reported_to: int = u32("The lead of the oldest piece not yet a trigger, else the count.")
    inputs: int = u16("Input bits.")
    recipe: int = u16("The recipe number that the plant asks for; 0 for no wish.")
    seen_open: int = u16("A bit for each gate whose feedback was on since the request before.")
    seen_closed: int = u16("A bit for each gate whose feedback was off since the request before.")
    exits: int = u16("How many pieces have broken the exit fork's beam.")
    exit_lead: int = u32("The count when the last of them did.")
    newest_trigger: int = u16("The sequence number of the newest trigger, shown or not.")
    triggers: tuple[Trigger, ...] = slots(Trigger, SLOTS, "The oldest unacknowledged triggers.")
    firings: tuple[Firing, ...] = slots(Firing, SLOTS, "The oldest unacknowledged firings.")


REQUEST = Layout(Request)
REPLY = Layout(Reply)
