// Which pin does what. Outputs are on when high. Inputs are pulled up, and a broken wire reads as
// the worse state. D13 is left alone, because the bootloader flashes it.
#pragma once

#include <Arduino.h>
#include <util/atomic.h>

#include "register_map.h"

#define WITHOUT_INTERRUPTS ATOMIC_BLOCK(ATOMIC_RESTORESTATE)

namespace pins {

// Port D
constexpr uint8_t ENCODER_A = _BV(2);  // with no encoder: low while the belt runs
constexpr uint8_t FORK = _BV(3);
constexpr uint8_t ENCODER_B = _BV(4);
constexpr uint8_t CAMERA = _BV(5);
constexpr uint8_t FEEDER = _BV(6);
constexpr uint8_t GREEN = _BV(7);
// Port B: D8 to D12
constexpr uint8_t AMBER = _BV(0);
constexpr uint8_t RED = _BV(1);
constexpr uint8_t EMERGENCY_STOP = _BV(2);
constexpr uint8_t LOW_AIR = _BV(3);
constexpr uint8_t BIN_FULL = _BV(4);
// Port C: A0 to A5
constexpr uint8_t GATES = 6;

inline void begin() {
  PORTD = ENCODER_A | FORK | ENCODER_B;
  PORTB = EMERGENCY_STOP | LOW_AIR | BIN_FULL;
  PORTC = 0;
  DDRD = CAMERA | FEEDER | GREEN;
  DDRB = AMBER | RED;
  DDRC = _BV(GATES) - 1;
  delayMicroseconds(100);  // the pull-ups charge the cables
}

inline void write(volatile uint8_t& port, uint8_t mask, bool on) {
  WITHOUT_INTERRUPTS { port = on ? port | mask : port & ~mask; }
}

inline void drive(uint8_t outputs) {
  write(PORTD, FEEDER, outputs & OUTPUT_FEEDER);
  write(PORTD, GREEN, outputs & OUTPUT_GREEN);
  write(PORTB, AMBER, outputs & OUTPUT_AMBER);
  write(PORTB, RED, outputs & OUTPUT_RED);
}

inline uint8_t switches() {
  const uint8_t levels = PINB;
  return (levels & EMERGENCY_STOP ? INPUT_EMERGENCY_STOP : 0) |
         (levels & LOW_AIR ? INPUT_LOW_AIR : 0) | (levels & BIN_FULL ? INPUT_BIN_FULL : 0);
}

}  // namespace pins
