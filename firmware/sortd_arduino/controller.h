// The watchdog and the emergency stop; acts on a request, and fills in the reply.
#pragma once

#include <avr/eeprom.h>
#include <avr/wdt.h>

#include "gates.h"
#include "stretches.h"

namespace controller {

uint16_t* const BOOT_IN_EEPROM = nullptr;

uint16_t boot, nonce, heartbeat, count_us, newest_command;
uint32_t watchdog_us, heartbeat_us;
uint8_t wanted_outputs, outputs;
uint8_t switches, switches_before;
uint8_t inputs_seen, inputs_shown;  // since the last request, and in the time before it
bool stop_latched, sortd_is_silent;

void begin() {
  boot = eeprom_read_word(BOOT_IN_EEPROM) % 0xFFFF + 1;
  eeprom_write_word(BOOT_IN_EEPROM, boot);
  belt::count_by(0);
  gates::begin();
}

uint8_t inputs() {
  return switches | (belt::fork_blocked ? INPUT_FORK_BLOCKED : 0) |
         (belt::moving ? INPUT_MOVING : 0) | (belt::reversing ? INPUT_REVERSING : 0) |
         (stop_latched ? INPUT_STOP_LATCHED : 0);
}

// A switch changes only when two polls agree, so that no spike stops the line.
void read_switches() {
  const uint8_t levels = pins::switches();
  switches = (levels & switches_before) | (switches & (levels | switches_before));
  switches_before = levels;
}

bool may_move() { return !stop_latched && !sortd_is_silent; }

void guard_outputs() {
  const bool could_move = may_move();
  stop_latched |= bool(switches & INPUT_EMERGENCY_STOP);
  sortd_is_silent |= watchdog_us && belt::now.us - heartbeat_us >= watchdog_us;
  uint8_t allowed = sortd_is_silent ? OUTPUT_RED : wanted_outputs;
  if (stop_latched) allowed &= ~(OUTPUT_FEEDER | OUTPUT_ARMED);
  if (outputs & ~allowed & OUTPUT_ARMED || (could_move && !may_move())) gates::drop_orders();
  if (allowed != outputs) pins::drive(outputs = allowed);
}

void poll() {
  wdt_reset();
  if (belt::look()) {
    gates::drop_orders();
    stretches::start_epoch();
    belt::resume();
  }
  read_switches();
  guard_outputs();
  gates::poll();
  if (stretches::poll()) inputs_seen |= INPUT_FORK_BLOCKED;
  inputs_seen |= inputs();
}

// Returns 0 if the command has been queued or fired, else why not.
uint8_t obey(const Command& command, const Request& request) {
  const bool is_test = request.outputs & OUTPUT_TEST_FIRING;
  if (!is_test && request.epoch != belt::epoch) return RESULT_WRONG_EPOCH;
  const uint16_t gate = command.gate, first = command.first_nozzle, nozzles = command.nozzles;
  if (gate < 1 || gate > board::GATES || first >= board::NOZZLES || nozzles < 1 ||
      nozzles > board::NOZZLES - first)
    return RESULT_NO_SUCH_GATE;
  if (is_test ? !may_move() : !(outputs & OUTPUT_ARMED)) return RESULT_DROPPED;
  const strokes::Stroke stroke = {uint8_t((gate - 1) * board::NOZZLES + first), uint8_t(nozzles),
                                  strokes::in_ticks(command.stroke_us)};
  if (!is_test) return gates::enqueue({command.position, command.id, stroke});
  gates::fire_now({belt::now.count, command.id, stroke});
  return 0;
}

void take_settings(const Request& request) {
  stretches::set_pulses(request.pulse_mode, request.pulse_counts);
  stretches::camera_counts = request.camera_counts;
  stretches::debounce_counts = request.debounce_counts;
  stretches::has_settings = true;
  const board::Ticks max_on = strokes::in_ticks(request.max_on_ms * 1000UL);
  WITHOUT_INTERRUPTS { strokes::max_on = max_on; }
  watchdog_us = request.watchdog_ms * 1000UL;
  belt::set_backlash(request.backlash_counts);
  if (request.stall_us) belt::set_stall_time(request.stall_us);
  if (request.count_us != count_us) belt::count_by(count_us = request.count_us);
}

// A request that sortd gave up on must not undo a later one.
bool is_overtaken(const Request& request) {
  return request.boot == boot && stretches::has_settings && !sortd_is_silent &&
         int16_t(request.heartbeat - heartbeat) < 0;
}

void act_on(const Request& request) {
  if (request.nonce == nonce || is_overtaken(request)) return;
  nonce = request.nonce;
  inputs_shown = inputs_seen;
  inputs_seen = 0;
  if (request.heartbeat != heartbeat || !stretches::has_settings) {
    heartbeat = request.heartbeat;
    heartbeat_us = belt::now.us;
    sortd_is_silent = false;
  }
  take_settings(request);
  wanted_outputs = request.outputs;
  if (wanted_outputs & OUTPUT_RESET_STOP && !(switches & INPUT_EMERGENCY_STOP))
    stop_latched = false;
  guard_outputs();
  if (request.boot != boot) return;
  stretches::pulses.acknowledge(request.pulse_ack);
  gates::firings.acknowledge(request.firing_ack);
  for (uint8_t index = 0; index < min(uint16_t(request.commands_used), COMMAND_SLOTS); index++) {
    const Command& command = request.commands[index];
    if (int16_t(command.id - newest_command) <= 0) continue;
    newest_command = command.id;
    poll();
    if (const uint8_t refusal = obey(command, request))
      gates::report(command.id, refusal, belt::now.count);
  }
}

// No pins are given to gate feedback, an exit fork or a recipe number: those stay 0.
void describe(Reply& reply) {
  reply.map_version = MAP_VERSION;
  reply.mark = WORD_ORDER_MARK;
  reply.nonce = nonce;
  reply.boot = boot;
  reply.epoch = belt::epoch;
  reply.queue_size = board::QUEUE_SIZE;
  reply.gates = board::GATES;
  reply.nozzles = board::NOZZLES;
  reply.now_us = belt::now.us;
  reply.count = belt::now.count;
  reply.reported_to = stretches::reported_to();
  reply.inputs = inputs();
  reply.seen_inputs = inputs_shown | inputs();
  reply.newest_pulse = stretches::pulses.newest();
  reply.newest_command = newest_command;
  reply.pulses_used = stretches::pulses.show(reply.pulses);
  reply.firings_used = gates::firings.show(reply.firings);
}

}  // namespace controller
