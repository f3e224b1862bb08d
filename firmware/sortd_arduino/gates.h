// Holds gate commands until their count, and reports what became of each. A timer's tick starts
// and ends their strokes, so that nothing in the main loop can make a valve late.
#pragma once

#include "strokes.h"

namespace gates {

using board::QUEUE_SIZE;
using board::Ticks;

struct Order {
  uint32_t position;
  uint16_t id;
  strokes::Stroke stroke;

  uint8_t wheel_bit() const { return board::wheel_bit(stroke.first_valve); }
};

struct FiringReport {
  uint16_t command;
  uint8_t result;
  uint32_t position;

  void write_to(Firing& firing) const {
    firing.command = command;
    firing.result = result;
    firing.position = position;
  }
};

// By position. The tick looks only at the first `booked`, of which it has `started` some.
Ring<Order, QUEUE_SIZE> orders;
volatile uint8_t booked, started;
uint8_t next_position;  // the low byte of the first that is booked and not started
Reports<FiringReport, QUEUE_SIZE> firings;

volatile Ticks ticks;
volatile bool is_held, missed_a_tick;

INLINE void barrier() { asm volatile("" ::: "memory"); }

__attribute__((noinline)) void switch_valves() {
  do {
    Ticks now;
    uint8_t furthest, last, due = started;
    WITHOUT_INTERRUPTS {
      missed_a_tick = false;
      now = ticks;
      furthest = belt::furthest_low_byte();
      last = belt::halted ? due : booked;
      belt::switched_on = 0;
    }
    for (; due < last && int8_t(orders[due].position - furthest) <= 0; due++)
      strokes::switch_on(orders[due].stroke);
    if (due != started) board::latch_valves();
    for (; started < due; started++) strokes::start(orders[started].stroke, now);
    next_position = orders[due].position;
    if (strokes::any_open && strokes::ticks_ahead(strokes::next_end, now) <= 0)
      strokes::end_those_due(now);
  } while (missed_a_tick);
}

// While one of these lives, the tick keeps off the orders and the valves. It catches up afterwards.
struct Hold {
  INLINE Hold() {
    is_held = true;
    barrier();
  }
  INLINE ~Hold() {
    next_position = orders[started].position;
    barrier();
    if (missed_a_tick) switch_valves();
    is_held = false;
  }
};

// Other interrupts may break in, and so may the next tick.
ISR(TIMER2_COMPA_vect, ISR_NOBLOCK) {
  Ticks now;
  WITHOUT_INTERRUPTS { now = ++ticks; }
  belt::watch_for_a_stall();
  if (is_held) {
    missed_a_tick = true;
    return;
  }
  is_held = true;
  if ((started < booked && int8_t(next_position - belt::furthest_low_byte()) <= 0) ||
      (strokes::any_open && strokes::ticks_ahead(strokes::next_end, now) <= 0))
    switch_valves();
  is_held = false;
}

inline void begin() {
  TCCR2B = 0;
  TCCR2A = _BV(WGM21);
  OCR2A = 2 * belt::TICK_US - 1;
  TCCR2B = _BV(CS21);
  TIMSK2 = _BV(OCIE2A);
}

void report(uint16_t command, uint8_t result, uint32_t position) {
  firings.add() = {command, result, position};
}

void fire_now(const Order& order) {
  report(order.id, RESULT_FIRED, order.position);
  Hold hold;
  Ticks now;
  WITHOUT_INTERRUPTS { now = ticks; }
  strokes::switch_on(order.stroke);
  board::latch_valves();
  strokes::start(order.stroke, now);
}

void poll() {
  while (started) {
    report(orders[0].id, RESULT_FIRED, orders[0].position);
    Hold hold;
    orders.remove_oldest();
    started--, booked--;
  }
  while (booked < orders.size()) {
    const Order& order = orders[booked];
    if (ahead(order.position, belt::now.furthest) > belt::BOOKING_COUNTS) return;
    Hold hold;
    if (belt::book(order.position, order.wheel_bit())) {
      booked++;
      continue;
    }
    report(order.id, RESULT_LATE, order.position);
    for (uint8_t index = booked; index; index--) orders[index] = orders[index - 1];
    orders.remove_oldest();
  }
}

// Moves the later orders up by one, from `index` down to `first`. Returns the place that is free.
uint8_t make_room(uint32_t position, uint8_t index, uint8_t first) {
  for (; index > first && ahead(position, orders[index - 1].position) < 0; index--)
    orders[index] = orders[index - 1];
  return index;
}

// Returns 0 if the order has been queued, else why not.
uint8_t enqueue(const Order& order) {
  if (ahead(order.position, belt::now.furthest) <= 0) return RESULT_LATE;
  if (orders.is_full()) return RESULT_QUEUE_FULL;
  const uint8_t end = orders.size();
  if (!booked || ahead(order.position, orders[booked - 1].position) >= 0) {
    orders.append();
    orders[make_room(order.position, end, booked)] = order;
    return 0;
  }
  Hold hold;
  if (!belt::book(order.position, order.wheel_bit())) return RESULT_LATE;
  orders.append();
  orders[make_room(order.position, end, started)] = order;
  booked++;
  return 0;
}

void drop_orders() {
  // All are cancelled before any is reported, because reporting takes time.
  uint8_t fired;
  {
    Hold hold;
    fired = started;
    for (uint8_t index = started; index < booked; index++)
      if (!belt::cancel(orders[index].position, orders[index].wheel_bit()) && index == fired)
        fired++;
    strokes::end_all();
    started = booked = 0;
  }
  for (uint8_t index = 0; orders.size(); index++, orders.remove_oldest()) {
    if (index < fired) report(orders[0].id, RESULT_FIRED, orders[0].position);
    else report(orders[0].id, RESULT_DROPPED, belt::now.count);
  }
}

}  // namespace gates
