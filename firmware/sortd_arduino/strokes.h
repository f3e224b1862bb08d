// Each valve's stroke, timed in ticks. Valves are numbered along the banks, from 0.
// Call these only from the tick, or while it is held (gates.h).
#pragma once

#include "belt.h"

namespace strokes {

using board::Ticks;

constexpr uint16_t VALVES = board::GATES * board::NOZZLES;
constexpr uint8_t GROUPS = (VALVES + 7) / 8;

struct Stroke {
  uint8_t first_valve, valves;
  Ticks length;
};

struct Timing {
  Ticks must_close, closes;
};

// Bounds on when a group's valves close. They spare a wide stroke a look at each valve.
struct Ends {
  Ticks first, last;
};

Ticks max_on, next_end;
bool any_open;
uint8_t stroking[GROUPS];  // a bit for each valve
Timing timings[VALVES];
Ends ends[GROUPS];  // of those that are stroking

INLINE board::TicksAhead ticks_ahead(Ticks value, Ticks reference) { return value - reference; }

inline Ticks in_ticks(uint32_t us) { return min(us, board::LONGEST_STROKE_US) / belt::TICK_US; }

INLINE void end_by(Ticks tick) {
  if (!any_open || ticks_ahead(tick, next_end) < 0) next_end = tick;
  any_open = true;
}

// This is apart from `start`, which takes far longer for a wide stroke.
inline void switch_on(const Stroke& stroke) {
  const uint8_t last_valve = stroke.first_valve + stroke.valves - 1;
  uint8_t bits = 0xFF << stroke.first_valve % 8;
  for (uint8_t group = stroke.first_valve / 8; group <= last_valve / 8; group++, bits = 0xFF) {
    if (group == last_valve / 8) bits &= uint8_t(0xFF) >> (7 - last_valve % 8);
    WITHOUT_INTERRUPTS { board::eight_valves(group) |= bits; }
  }
}

// On a valve that is energised already, the strokes join.
void start(const Stroke& stroke, Ticks now) {
  const Timing alone = {Ticks(now + max_on), Ticks(now + min(stroke.length, max_on))};
  const uint8_t last_group = uint8_t(stroke.first_valve + stroke.valves - 1) / 8;
  for (uint8_t group = stroke.first_valve / 8; group <= last_group; group++) {
    Ends& bounds = ends[group];
    if (!stroking[group]) bounds.first = bounds.last = alone.closes;
    else if (ticks_ahead(alone.closes, bounds.first) < 0) bounds.first = alone.closes;
    else if (ticks_ahead(alone.closes, bounds.last) > 0) bounds.last = alone.closes;
  }
  Timing* timing = &timings[stroke.first_valve];
  uint8_t* group = &stroking[stroke.first_valve / 8];
  uint8_t bit = _BV(stroke.first_valve % 8);
  for (uint8_t left = stroke.valves; left; left--, timing++) {
    if (!(*group & bit)) {
      *group |= bit;
      timing->must_close = alone.must_close;
      timing->closes = alone.closes;
    } else if (ticks_ahead(alone.closes, timing->closes) > 0) {
      const bool is_cut = ticks_ahead(alone.closes, timing->must_close) > 0;
      timing->closes = is_cut ? timing->must_close : alone.closes;
    }
    if (!(bit <<= 1)) bit = 1, group++;
  }
  end_by(alone.closes);
}

// Returns a bit for each of the group's valves that is due, and notes when the next will be.
INLINE uint8_t due_in(uint8_t group, Ticks now) {
  Ends& bounds = ends[group];
  uint8_t open = stroking[group], due = 0;
  if (ticks_ahead(bounds.last, now) <= 0) return open;
  bounds.first = bounds.last;
  const Timing* timing = &timings[8 * group];
  for (uint8_t bit = 1; open; open >>= 1, bit <<= 1, timing++) {
    if (!(open & 1)) continue;
    if (ticks_ahead(timing->closes, now) <= 0) due |= bit;
    else if (ticks_ahead(timing->closes, bounds.first) < 0) bounds.first = timing->closes;
  }
  return due;
}

void end_those_due(Ticks now) {
  board::TicksAhead soonest = 0;
  for (uint8_t group = 0; group < GROUPS; group++) {
    if (!stroking[group]) continue;
    Ends& bounds = ends[group];
    if (ticks_ahead(bounds.first, now) <= 0) {
      const uint8_t due = due_in(group, now);
      uint8_t joining;  // strokes that the wheel has just begun, which the next tick starts
      WITHOUT_INTERRUPTS {
        joining = due & belt::switched_on;
        board::eight_valves(group) &= ~due | joining;
      }
      if (!(stroking[group] &= ~due | joining)) continue;
      if (joining) bounds.first = now + 1;
    }
    const board::TicksAhead left = ticks_ahead(bounds.first, now);
    if (!soonest || left < soonest) soonest = left;
  }
  board::latch_valves();
  any_open = soonest;
  next_end = now + soonest;
}

void end_all() {
  for (uint8_t group = 0; group < GROUPS; group++) board::eight_valves(group) = stroking[group] = 0;
  board::latch_valves();
  any_open = false;
}

}  // namespace strokes
