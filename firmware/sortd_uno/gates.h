// Holds gate commands until their count, times their strokes, and reports what became of each.
#pragma once

#include "belt.h"

namespace gates {

constexpr uint8_t QUEUE_SIZE = 32;

struct Order {
  uint32_t position, stroke_us;
  uint16_t id;
  uint8_t gate;  // from 0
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

uint32_t max_on_us;

// By position, so that only the first few need be looked at. The first `booked` are on the wheel.
Ring<Order, QUEUE_SIZE> orders;
uint8_t booked;
uint8_t stroking;  // a bit for each gate
uint32_t opened_us[pins::GATES], closes_us[pins::GATES];
Reports<FiringReport, QUEUE_SIZE> firings;

void report(uint16_t command, uint8_t result, uint32_t position) {
  firings.add() = {command, result, position};
}

// On a valve that is energised already, the strokes join.
void start_stroke(const Order& order, uint32_t now_us) {
  const uint8_t gate = order.gate, bit = _BV(gate);
  pins::write(PORTC, bit, true);
  if (!(stroking & bit)) opened_us[gate] = closes_us[gate] = now_us;
  stroking |= bit;
  const uint32_t on_us = min(now_us - opened_us[gate], max_on_us);
  const uint32_t ends_us = now_us + min(order.stroke_us, max_on_us - on_us);
  if (ahead(ends_us, closes_us[gate]) > 0) closes_us[gate] = ends_us;
  report(order.id, RESULT_FIRED, order.position);
}

void end_strokes() {
  for (uint8_t gate = 0, bit = 1; bit <= stroking; gate++, bit <<= 1) {
    if (!(stroking & bit) || ahead(belt::now.us, closes_us[gate]) < 0) continue;
    WITHOUT_INTERRUPTS {
      // A stroke that the wheel has just begun is joined at the next poll.
      if (!(belt::switched_on & bit)) {
        PORTC &= ~bit;
        stroking &= ~bit;
      }
    }
  }
}

void remove(uint8_t index) {
  for (; index; index--) orders[index] = orders[index - 1];
  orders.remove_oldest();
}

void poll() {
  const belt::Moment& now = belt::now;
  for (; booked && ahead(orders[0].position, now.furthest) <= 0; booked--) {
    start_stroke(orders[0], now.us);
    remove(0);
  }
  end_strokes();
  while (booked < orders.size()) {
    const Order& order = orders[booked];
    if (ahead(order.position, now.furthest) > belt::BOOKING_COUNTS) return;
    if (belt::book(order.position, _BV(order.gate))) {
      booked++;
    } else {
      report(order.id, RESULT_LATE, order.position);
      remove(booked);
    }
  }
}

// Returns 0 if the order has been queued, else why not.
uint8_t enqueue(const Order& order) {
  if (ahead(order.position, belt::now.furthest) <= 0) return RESULT_LATE;
  if (orders.is_full()) return RESULT_QUEUE_FULL;
  uint8_t index = orders.size();
  if (booked && ahead(order.position, orders[booked - 1].position) < 0) {
    if (!belt::book(order.position, _BV(order.gate))) return RESULT_LATE;
    booked++;
  }
  orders.append();
  for (; index && ahead(order.position, orders[index - 1].position) < 0; index--)
    orders[index] = orders[index - 1];
  orders[index] = order;
  return 0;
}

void drop_orders() {
  // All are cancelled before any is reported, because reporting takes time.
  uint8_t fired = 0;
  for (uint8_t index = 0; index < booked; index++)
    if (!belt::cancel(orders[index].position, _BV(orders[index].gate)) && index == fired) fired++;
  pins::write(PORTC, 0xFF, false);
  stroking = booked = 0;
  for (uint8_t index = 0; orders.size(); index++, remove(0)) {
    if (index < fired) report(orders[0].id, RESULT_FIRED, orders[0].position);
    else report(orders[0].id, RESULT_DROPPED, belt::now.count);
  }
}

}  // namespace gates
