// The pins that both boards have. Outputs are on when high. Inputs are pulled up, and a broken wire
// reads as the worse state. D13 is left alone, because the bootloader flashes it.
#pragma once

#include "register_map.h"
#ifdef __AVR_ATmega2560__
#include "mega.h"
#else
#include "uno.h"
#endif

namespace pins {

using namespace board;

inline void begin() {
  EncoderA::set(true);  // with no encoder: low while the belt runs
  EncoderB::set(true);
  Fork::set(true);
  EmergencyStop::set(true);
  LowAir::set(true);
  BinFull::set(true);
  Camera::make_output();
  Feeder::make_output();
  Green::make_output();
  Amber::make_output();
  Red::make_output();
  board::begin();
  delayMicroseconds(100);  // the pull-ups charge the cables
}

inline void drive(uint8_t outputs) {
  Feeder::set(outputs & OUTPUT_FEEDER);
  Green::set(outputs & OUTPUT_GREEN);
  Amber::set(outputs & OUTPUT_AMBER);
  Red::set(outputs & OUTPUT_RED);
}

inline uint8_t switches() {
  return (EmergencyStop::is_high() ? INPUT_EMERGENCY_STOP : 0) |
         (LowAir::is_high() ? INPUT_LOW_AIR : 0) | (BinFull::is_high() ? INPUT_BIN_FULL : 0);
}

}  // namespace pins
