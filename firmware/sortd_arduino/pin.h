#pragma once

#include <Arduino.h>
#include <util/atomic.h>

#define WITHOUT_INTERRUPTS ATOMIC_BLOCK(ATOMIC_RESTORESTATE)
#define INLINE __attribute__((always_inline)) inline

// Where a port's registers begin: PINx, then DDRx and PORTx.
enum Port : uint16_t { B = 0x23, C = 0x26, D = 0x29, E = 0x2C, G = 0x32, H = 0x100 };

template <Port PORT, uint8_t BIT>
struct Pin {
  static constexpr uint8_t MASK = 1 << BIT;
  static constexpr uint16_t IO_ADDRESS = PORT - __SFR_OFFSET;

  static INLINE bool is_high() { return _SFR_MEM8(PORT) & MASK; }
  static INLINE bool is_on() { return _SFR_MEM8(PORT + 2) & MASK; }
  static INLINE void make_output() { _SFR_MEM8(PORT + 1) |= MASK; }

  // On an input, this sets the pull-up. It is one instruction, but on port H, which is therefore
  // left to the main loop.
  static INLINE void set(bool on) {
    if (on) _SFR_MEM8(PORT + 2) |= MASK;
    else _SFR_MEM8(PORT + 2) &= ~MASK;
  }
};
