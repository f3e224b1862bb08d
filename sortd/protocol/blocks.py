"""The register map: the block that sortd writes, and the block that it reads back.

The docs' tables and the firmware's constants are generated from this file.
"""

from dataclasses import dataclass
from enum import IntEnum

from sortd.protocol.layout import Layout, slots, u16, u32

MAP_VERSION = 2
WORD_ORDER_MARK = 0x1234_5678
MAX_GATES = 16
MAX_NOZZLES = 128  # in one gate's bank
PULSE_SLOTS = 4
COMMAND_SLOTS = 6  # for commands, and for their reports


class Output(IntEnum):
    """Bits of `Request.outputs`."""

    FEEDER = 1
    ARMED = 2  # while it is off, gates are closed and commands are dropped
    GREEN = 4
    AMBER = 8
    RED = 16
    RESET_STOP = 32  # a person started the line: clears STOP_LATCHED once the button is released
    TEST_FIRING = 64  # this request's commands fire now, armed or not, whatever their position


class PulseMode(IntEnum):
    """Which stretches of belt get a camera pulse."""

    SHADOWS = 0  # each that broke the fork's beam
    FRONTS = 1  # the first of each shadow, to start a line-scan camera's run of blocks
    ALWAYS = 2  # every one, as if the beam were always broken


class PulseFlag(IntEnum):
    """Bits of `Pulse.flags`."""

    PULSED = 1  # else the belt stood, the epoch ended, or the mode wants no pulse here
    CUT_AT_LEAD = 2  # the shadow began in the stretch before
    CUT_AT_TRAIL = 4  # the shadow goes on in the next stretch


class Input(IntEnum):
    """Bits of `Reply.inputs`."""

    FORK_BLOCKED = 1
    MOVING = 2  # the belt has advanced, and has not stalled or reversed since
    REVERSING = 4  # the belt went back within the stall time, and has not advanced since
    EMERGENCY_STOP = 8
    STOP_LATCHED = 16  # set with EMERGENCY_STOP; keeps the feeder and the gates off
    LOW_AIR = 32
    BIN_FULL = 64


class Result(IntEnum):
    """What became of a command."""

    FIRED = 1
    LATE = 2  # the count had already reached its position
    WRONG_EPOCH = 3
    DROPPED = 4  # not armed, a new epoch, an emergency stop, or the watchdog
    QUEUE_FULL = 5
    NO_SUCH_GATE = 6  # or no such nozzle


@dataclass(frozen=True, slots=True)
class Command:
    id: int = u16("Rises with each command.")
    gate: int = u16("The gate's output, from 1.")
    position: int = u32("The count at which to energise the valve.")
    stroke_us: int = u32("How long to keep it energised.")
    first_nozzle: int = u16("The bank's first nozzle to open, from 0.")
    nozzles: int = u16("How many to open. A plain gate has one.", 1)


@dataclass(frozen=True, slots=True)
class Request:
    nonce: int = u16("Differs in each exchange.")
    heartbeat: int = u16("Rises while sortd makes progress.")
    boot: int = u16("The controller's boot; 0 if not yet known.")
    epoch: int = u16("The epoch of the commands' positions.")
    state: int = u16("The line's state.")
    outputs: int = u16("Output bits.")
    recipe: int = u16("The running recipe's number, or 0.")
    pulse_ack: int = u16("The newest pulse received.")
    firing_ack: int = u16("The newest firing received.")
    pulse_mode: int = u16("Which stretches of belt get a camera pulse.")
    pulse_counts: int = u32("The longest stretch; 0 for no limit.")
    camera_counts: int = u32("From a stretch's centre at the fork to its camera pulse.")
    debounce_counts: int = u16("The clear beam that ends a shadow.")
    backlash_counts: int = u16("The most roll-back that is no reversal.")
    stall_us: int = u32("The longest time for a count; 0 keeps the last.")
    max_on_ms: int = u16("A valve's longest on-time.")
    watchdog_ms: int = u16("How long the heartbeat may stand.")
    count_us: int = u16("With no encoder, the time for a count; else 0.")
    commands: tuple[Command, ...] = slots(Command, COMMAND_SLOTS, "Gate commands, oldest first.")


@dataclass(frozen=True, slots=True)
class Pulse:
    sequence: int = u16("Counts from 1 at boot.")
    epoch: int = u16("The epoch in which the stretch began.")
    lead: int = u32("The count when the stretch began at the fork.")
    trail: int = u32("The count when it ended.")
    count: int = u32("The count at its camera pulse, or when that was given up.")
    at_us: int = u32("The clock at that moment.")
    flags: int = u16("Pulse bits.")


@dataclass(frozen=True, slots=True)
class Firing:
    sequence: int = u16("Counts from 1 at boot.")
    command: int = u16("The command's id.")
    result: int = u16("What became of it.")
    position: int = u32("The count at that moment.")


@dataclass(frozen=True, slots=True)
class Reply:
    map_version: int = u16(f"Always {MAP_VERSION}.", MAP_VERSION)
    mark: int = u32("Always 0x12345678, to show the word order.", WORD_ORDER_MARK)
    nonce: int = u16("Of the last request acted on.")
    boot: int = u16("Differs after every restart, and is never 0.")
    epoch: int = u16("Rises when the belt stalls or reverses.")
    queue_size: int = u16("How many commands the controller can hold.")
    gates: int = u16("How many gate outputs it has.")
    nozzles: int = u16("How many nozzles each of them can drive.", 1)
    now_us: int = u32("The controller's free-running clock.")
    count: int = u32("The encoder count.")
    reported_to: int = u32("The lead of the oldest stretch not yet reported, else the count.")
    inputs: int = u16("Input bits.")
    seen_inputs: int = u16("Input bits that were on since the previous request.")
    recipe: int = u16("The recipe number that the plant wants, or 0.")
    seen_open: int = u16("A bit for each gate whose feedback was on meanwhile.")
    seen_closed: int = u16("The same for off.")
    exits: int = u16("How many pieces have broken the exit fork's beam.")
    exit_lead: int = u32("The count when the last of them did.")
    newest_pulse: int = u16("Its sequence number, shown or not.")
    newest_command: int = u16("Its id, taken or refused; 0 at boot.")
    pulses: tuple[Pulse, ...] = slots(Pulse, PULSE_SLOTS, "The oldest unacknowledged pulses.")
    firings: tuple[Firing, ...] = slots(Firing, COMMAND_SLOTS, "The oldest unacknowledged firings.")


REQUEST = Layout(Request)
REPLY = Layout(Reply)
