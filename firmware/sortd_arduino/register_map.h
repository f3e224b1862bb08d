// Generated from sortd/protocol by `python -m firmware.generate`. Do not edit.
#pragma once

#include "big_endian.h"

constexpr uint32_t WORD_ORDER_MARK = 0x12345678;
constexpr uint16_t MAP_VERSION = 2;
constexpr uint16_t COMMAND_SLOTS = 6;
constexpr uint8_t OUTPUT_FEEDER = 1;
constexpr uint8_t OUTPUT_ARMED = 2;
constexpr uint8_t OUTPUT_GREEN = 4;
constexpr uint8_t OUTPUT_AMBER = 8;
constexpr uint8_t OUTPUT_RED = 16;
constexpr uint8_t OUTPUT_RESET_STOP = 32;
constexpr uint8_t OUTPUT_TEST_FIRING = 64;
constexpr uint8_t PULSE_MODE_SHADOWS = 0;
constexpr uint8_t PULSE_MODE_FRONTS = 1;
constexpr uint8_t PULSE_MODE_ALWAYS = 2;
constexpr uint8_t PULSE_FLAG_PULSED = 1;
constexpr uint8_t PULSE_FLAG_CUT_AT_LEAD = 2;
constexpr uint8_t PULSE_FLAG_CUT_AT_TRAIL = 4;
constexpr uint8_t INPUT_FORK_BLOCKED = 1;
constexpr uint8_t INPUT_MOVING = 2;
constexpr uint8_t INPUT_REVERSING = 4;
constexpr uint8_t INPUT_EMERGENCY_STOP = 8;
constexpr uint8_t INPUT_STOP_LATCHED = 16;
constexpr uint8_t INPUT_LOW_AIR = 32;
constexpr uint8_t INPUT_BIN_FULL = 64;
constexpr uint8_t RESULT_FIRED = 1;
constexpr uint8_t RESULT_LATE = 2;
constexpr uint8_t RESULT_WRONG_EPOCH = 3;
constexpr uint8_t RESULT_DROPPED = 4;
constexpr uint8_t RESULT_QUEUE_FULL = 5;
constexpr uint8_t RESULT_NO_SUCH_GATE = 6;

struct Command {
  Register16 id;
  Register16 gate;
  Register32 position;
  Register32 stroke_us;
  Register16 first_nozzle;
  Register16 nozzles;
};
static_assert(sizeof(Command) == 16, "padded");

struct Request {
  Register16 nonce;
  Register16 heartbeat;
  Register16 boot;
  Register16 epoch;
  Register16 state;
  Register16 outputs;
  Register16 recipe;
  Register16 pulse_ack;
  Register16 firing_ack;
  Register16 pulse_mode;
  Register32 pulse_counts;
  Register32 camera_counts;
  Register16 debounce_counts;
  Register16 backlash_counts;
  Register32 stall_us;
  Register16 max_on_ms;
  Register16 watchdog_ms;
  Register16 count_us;
  Register16 commands_used;
  Command commands[6];
  Register16 crc;
};
static_assert(sizeof(Request) == 142, "padded");

struct Pulse {
  Register16 sequence;
  Register16 epoch;
  Register32 lead;
  Register32 trail;
  Register32 count;
  Register32 at_us;
  Register16 flags;
};
static_assert(sizeof(Pulse) == 22, "padded");

struct Firing {
  Register16 sequence;
  Register16 command;
  Register16 result;
  Register32 position;
};
static_assert(sizeof(Firing) == 10, "padded");

struct Reply {
  Register16 map_version;
  Register32 mark;
  Register16 nonce;
  Register16 boot;
  Register16 epoch;
  Register16 queue_size;
  Register16 gates;
  Register16 nozzles;
  Register32 now_us;
  Register32 count;
  Register32 reported_to;
  Register16 inputs;
  Register16 seen_inputs;
  Register16 recipe;
  Register16 seen_open;
  Register16 seen_closed;
  Register16 exits;
  Register32 exit_lead;
  Register16 newest_pulse;
  Register16 newest_command;
  Register16 pulses_used;
  Pulse pulses[4];
  Register16 firings_used;
  Firing firings[6];
  Register16 crc;
};
static_assert(sizeof(Reply) == 204, "padded");
