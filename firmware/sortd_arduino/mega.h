// The Mega 2560: banks of nozzles on one chain of 74HC595 shift registers, eight valves to each.
// D2 to D12 do what they do on the Uno.
#pragma once

#include "pin.h"

#if !defined(BANKS) || !defined(NOZZLES_PER_BANK)
#error "Give the chain's size: make -C firmware BOARD=mega BANKS=2 NOZZLES=64"
#endif

#define ENCODER_VECTOR INT4_vect
#define FORK_VECTOR INT5_vect
#define RECEIVED_VECTOR USART0_RX_vect
#define SENT_VECTOR USART0_UDRE_vect

namespace board {

using EncoderA = Pin<E, 4>;
using Fork = Pin<E, 5>;
using EncoderB = Pin<G, 5>;
using Camera = Pin<E, 3>;
using Feeder = Pin<H, 3>;
using Green = Pin<H, 4>;
using Amber = Pin<H, 5>;
using Red = Pin<H, 6>;
using EmergencyStop = Pin<B, 4>;
using LowAir = Pin<B, 5>;
using BinFull = Pin<B, 6>;
using Disable = Pin<G, 0>;  // D41: the chain's output enable, which a resistor pulls high
using Data = Pin<B, 2>;     // D51
using Clock = Pin<B, 1>;    // D52
using Latch = Pin<B, 0>;    // D53
constexpr uint8_t ENCODER_INTERRUPT = _BV(INT4), FORK_INTERRUPT = _BV(INT5);

constexpr uint8_t GATES = BANKS, NOZZLES = NOZZLES_PER_BANK, QUEUE_SIZE = 128;
static_assert(BANKS >= 1 && BANKS <= 16 && BANKS * NOZZLES_PER_BANK <= 256,
              "a chain has 1 to 16 banks, and 256 nozzles in all at most");
static_assert(NOZZLES_PER_BANK >= 8 && NOZZLES_PER_BANK <= 128 && NOZZLES_PER_BANK % 8 == 0,
              "a bank has 8 to 128 nozzles, in whole registers of 8");
// Short ticks halve the work for each valve.
constexpr uint32_t LONGEST_STROKE_US = 2000000;
using Ticks = uint16_t;
using TicksAhead = int16_t;

uint8_t chain[GATES * NOZZLES / 8];

// The chain takes too long for the encoder's interrupt, so the next tick switches a valve on.
INLINE uint8_t wheel_bit(uint8_t) { return 0; }
INLINE void switch_on_at_count(uint8_t) {}
INLINE uint8_t& eight_valves(uint8_t index) { return chain[index]; }

// The first valve is QA of the register that is nearest to the board, so it goes out last.
void latch_valves() {
  for (const uint8_t* next = chain + sizeof chain; next != chain;) {
    SPDR = *--next;
    loop_until_bit_is_set(SPSR, SPIF);
  }
  Latch::set(true);
  Latch::set(false);
}

inline void begin() {
  Latch::make_output();
  Clock::make_output();
  Data::make_output();
  SPCR = _BV(SPE) | _BV(MSTR);
  SPSR = _BV(SPI2X);  // 8 MHz
  latch_valves();     // the registers hold anything after power-up
  Disable::make_output();
  EICRB = _BV(ISC40) | _BV(ISC50);  // both edges
}

}  // namespace board
