// Numbers that lie in memory as they cross the wire, so that a block needs no copying.
#pragma once

#include <stdint.h>

struct Register16 {
  uint16_t swapped;
  operator uint16_t() const { return __builtin_bswap16(swapped); }
  void operator=(uint16_t value) { swapped = __builtin_bswap16(value); }
};

struct Register32 {
  uint32_t swapped;
  operator uint32_t() const { return __builtin_bswap32(swapped); }
  void operator=(uint32_t value) { swapped = __builtin_bswap32(value); }
};
