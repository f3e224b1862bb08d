// The Uno and the Nano: six gates on A0 to A5, which the encoder's interrupt switches on itself.
#pragma once

#include "pin.h"

#define ENCODER_VECTOR INT0_vect
#define FORK_VECTOR INT1_vect
#define RECEIVED_VECTOR USART_RX_vect
#define SENT_VECTOR USART_UDRE_vect

namespace board {

using EncoderA = Pin<D, 2>;
using Fork = Pin<D, 3>;
using EncoderB = Pin<D, 4>;
using Camera = Pin<D, 5>;
using Feeder = Pin<D, 6>;
using Green = Pin<D, 7>;
using Amber = Pin<B, 0>;
using Red = Pin<B, 1>;
using EmergencyStop = Pin<B, 2>;
using LowAir = Pin<B, 3>;
using BinFull = Pin<B, 4>;
constexpr uint8_t ENCODER_INTERRUPT = _BV(INT0), FORK_INTERRUPT = _BV(INT1);

constexpr uint8_t GATES = 6, NOZZLES = 1, QUEUE_SIZE = 32;
constexpr uint32_t LONGEST_STROKE_US = 0xFFFF * 1000UL;
using Ticks = uint32_t;
using TicksAhead = int32_t;

inline void begin() {
  PORTC = 0;
  DDRC = _BV(GATES) - 1;
  EICRA = _BV(ISC00) | _BV(ISC10);  // both edges
}

INLINE uint8_t wheel_bit(uint8_t valve) { return _BV(valve); }
INLINE void switch_on_at_count(uint8_t wheel_bits) { PORTC |= wheel_bits; }
INLINE volatile uint8_t& eight_valves(uint8_t) { return PORTC; }
INLINE void latch_valves() {}

}  // namespace board
