// The interrupts that count the belt, latch the fork, and switch outputs on at an exact count, and
// the belt's motion as the count shows it.
// The longest time with interrupts off sets the highest encoder rate, so all here is short.
#pragma once

#include "pins.h"
#include "queues.h"

inline int32_t ahead(uint32_t value, uint32_t reference) { return value - reference; }

namespace belt {

// An output is booked this few counts ahead, so that the interrupt need not search for it.
constexpr uint8_t BOOKING_COUNTS = 64;
constexpr uint8_t WHEEL_SIZE = 2 * BOOKING_COUNTS;
constexpr uint8_t CAMERA_BIT = 0x80;  // the bits below it are the gates
constexpr uint8_t EDGES_KEPT = 4;
constexpr uint8_t TICK_US = 64;
constexpr uint16_t STALL_AT_BOOT_US = 5000;

// As small as it can be, because its interrupt delays the encoder's.
struct Edge {
  uint16_t low_count;
  bool blocked;
  uint8_t padding;  // so that finding its place needs no multiplication
};

// All as it was at one instant.
struct Moment {
  uint32_t count, furthest, us;
  uint8_t edges;  // how many `next_edge` has to give
};

// The count is `furthest - behind`. Outputs are switched only as `furthest` rises.
volatile uint32_t furthest;
volatile uint16_t behind, backlash_counts;
volatile uint32_t pulse_us;
volatile uint8_t wheel[WHEEL_SIZE];
volatile uint8_t switched_on;  // by the wheel, since the tick last looked
volatile uint8_t level_of_a;
volatile bool halted, went_back, stalled, moving;
volatile uint16_t stall_ticks = STALL_AT_BOOT_US / TICK_US;
Ring<Edge, EDGES_KEPT> edges;

Moment now;
uint16_t epoch = 1;
uint32_t stall_us = STALL_AT_BOOT_US, went_back_us;
bool reversing, fork_blocked, fork_was_high;

inline volatile uint8_t& booked_at(uint8_t position) { return wheel[position % WHEEL_SIZE]; }

INLINE uint8_t furthest_low_byte() { return reinterpret_cast<volatile uint8_t&>(furthest); }

// Call with interrupts off.
INLINE void pulse_camera() {
  board::Camera::set(true);
  pulse_us = micros();
}

INLINE void count_up() {
  if (const uint16_t was_behind = behind) {
    behind = was_behind - 1;
    return;
  }
  volatile uint8_t& slot = booked_at(++furthest);
  const uint8_t due = slot;
  if (!due || halted) return;
  slot = 0;
  board::switch_on_at_count(due & ~CAMERA_BIT);
  switched_on |= due & ~CAMERA_BIT;
  if (due & CAMERA_BIT) pulse_camera();
}

// B changes half a count after A, so the pins are read before any register is saved.
ISR(ENCODER_VECTOR, ISR_NAKED) {
  asm volatile("push r0\n in r0, %0\n out %1, r0\n in r0, %2\n out %3, r0\n pop r0\n"
               "jmp __vector_encoder" ::"I"(board::EncoderB::IO_ADDRESS), "I"(_SFR_IO_ADDR(GPIOR1)),
               "I"(board::EncoderA::IO_ADDRESS), "I"(_SFR_IO_ADDR(GPIOR0)));
}

// Both edges of A count, so a belt that trembles on an edge gains nothing.
ISR(__vector_encoder) {
  const uint8_t a = GPIOR0 & board::EncoderA::MASK;
  if (a == level_of_a) return;  // a spike, which is already over
  level_of_a = a;
  if (GPIOR1 & board::EncoderB::MASK ? !a : a) return count_up();
  if (behind < backlash_counts) {
    behind++;
  } else {
    furthest--;
    halted = went_back = true;
  }
}

ISR(TIMER1_COMPA_vect) {
  if (!board::EncoderA::is_high()) count_up();
}

// The last place is kept for a broken beam, so chatter can lengthen a piece but never hide one.
ISR(FORK_VECTOR) {
  const bool blocked = board::Fork::is_high();
  if (edges.size() >= uint8_t(blocked ? EDGES_KEPT : EDGES_KEPT - 1)) return;
  Edge& edge = edges.append();
  edge.blocked = blocked;
  edge.low_count = uint16_t(furthest) - behind;
}

// Counts the encoder, or with `count_us` the time for which the belt runs.
inline void count_by(uint16_t count_us) {
  const bool is_slow = count_us > 0x7FFF;  // the timer then ticks every 4 us, not every 0.5
  WITHOUT_INTERRUPTS {
    TCCR1B = TCCR1A = 0;
    OCR1A = (is_slow ? count_us / 4 : count_us * 2) - 1;
    TCNT1 = 0;
    if (count_us) TCCR1B = _BV(WGM12) | _BV(CS11) | (is_slow ? _BV(CS10) : 0);
    TIMSK1 = count_us ? _BV(OCIE1A) : 0;
    EIFR = board::ENCODER_INTERRUPT;
    level_of_a = board::EncoderA::is_high() ? board::EncoderA::MASK : 0;
    EIMSK = board::FORK_INTERRUPT | (count_us ? 0 : board::ENCODER_INTERRUPT);
  }
}

// The tick calls this, so that no output is switched by a count that has stood and then goes on.
INLINE void watch_for_a_stall() {
  static uint8_t before;
  static uint16_t idle_ticks;
  const uint8_t low_byte = furthest_low_byte();
  if (low_byte != before) {
    before = low_byte;
    idle_ticks = 0;
  } else if (idle_ticks < stall_ticks) {
    idle_ticks++;
  } else if (moving) {
    halted = stalled = true;
  }
}

inline void set_stall_time(uint32_t us) {
  const uint16_t in_ticks = min(us / TICK_US, 0xFFFF);
  stall_us = us;
  WITHOUT_INTERRUPTS { stall_ticks = in_ticks; }
}

inline void set_backlash(uint16_t counts) {
  WITHOUT_INTERRUPTS {
    backlash_counts = counts;
    if (behind > counts) {
      furthest -= behind - counts;
      behind = counts;
      halted = went_back = true;
    }
  }
}

// Takes a new `now`. Returns whether a new epoch has started.
inline bool look() {
  const uint32_t furthest_before = now.furthest;
  uint16_t now_behind;
  bool has_gone_back, has_stalled, fork_is_high;
  now.us = micros();  // first, so that every pulse stamped earlier is within the count
  WITHOUT_INTERRUPTS {
    now.furthest = furthest;
    now_behind = behind;
    now.edges = edges.size();
    fork_is_high = board::Fork::is_high();
    has_gone_back = went_back;
    has_stalled = stalled;
    if (has_stalled || has_gone_back) moving = false;
    went_back = stalled = false;
  }
  now.count = now.furthest - now_behind;
  // The level makes up for edges that found no room. One look alone may have caught a spike.
  if (fork_is_high == fork_was_high || now.edges) fork_blocked = fork_is_high;
  fork_was_high = fork_is_high;

  const bool ends_epoch = has_gone_back || has_stalled;
  if (has_gone_back) {
    reversing = true;
    went_back_us = now.us;
  } else if (!has_stalled && now.furthest != furthest_before) {
    moving = true;
    reversing = false;
  } else if (reversing && now.us - went_back_us > stall_us) {
    reversing = false;
  }
  if (ends_epoch) epoch++;
  return ends_epoch;
}

inline uint32_t count_at(Edge edge) { return now.count + int16_t(edge.low_count - now.count); }

inline Edge next_edge() {
  Edge edge;
  WITHOUT_INTERRUPTS {
    edge = edges[0];
    edges.remove_oldest();
  }
  return edge;
}

// Returns the count at the pulse.
inline uint32_t pulse_camera_now() {
  uint32_t count;
  WITHOUT_INTERRUPTS {
    count = furthest - behind;
    pulse_camera();
  }
  return count;
}

// Returns false if the belt has already reached the position.
inline bool book(uint32_t position, uint8_t bit) {
  bool in_time;
  WITHOUT_INTERRUPTS {
    in_time = ahead(position, furthest) > 0;
    if (in_time) booked_at(position) |= bit;
  }
  return in_time;
}

// Returns false if it is too late: the output has been switched on.
inline bool cancel(uint32_t position, uint8_t bit) {
  bool in_time;
  WITHOUT_INTERRUPTS {
    in_time = (booked_at(position) & bit) == bit;
    booked_at(position) &= ~bit;
  }
  return in_time;
}

// A stall or going back halts the bookings. Call this once they have all been cancelled.
inline void resume() {
  WITHOUT_INTERRUPTS { halted = went_back || stalled; }
}

}  // namespace belt
