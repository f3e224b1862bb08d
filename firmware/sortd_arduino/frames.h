// The serial link: one COBS frame in, one out, each coded where it lies. Arduino's Serial is not
// used, because it would take half the processor at this baud rate.
#pragma once

#include <util/crc16.h>

#include "pins.h"

namespace frames {

constexpr uint32_t BAUD = 500000;  // exact at 16 MHz, which 115200 is not
constexpr uint8_t BYTES_BETWEEN_POLLS = 32;
static_assert(sizeof(Reply) < 252, "in place, COBS can code only one run of bytes");

// Long work calls this now and then, so that no order is booked too late.
using Poll = void (*)();

struct {
  uint8_t code;
  Request request;
} incoming;

struct {
  uint8_t first_delimiter, code;
  Reply reply;
  uint8_t last_delimiter;
} outgoing;

volatile uint8_t received, sent = sizeof outgoing;
volatile bool is_complete;

ISR(RECEIVED_VECTOR) {
  const uint8_t byte = UDR0, at = received;
  if (is_complete) return;
  if (!byte) {
    is_complete = at == sizeof incoming;
    received = 0;
  } else if (at <= sizeof incoming) {
    if (at < sizeof incoming) reinterpret_cast<uint8_t*>(&incoming)[at] = byte;
    received = at + 1;
  }
}

ISR(SENT_VECTOR) {
  const uint8_t at = sent;
  UDR0 = reinterpret_cast<uint8_t*>(&outgoing)[at];
  sent = at + 1;
  if (at + 1 == sizeof outgoing) UCSR0B &= ~_BV(UDRIE0);
}

inline void begin() {
  UCSR0A &= ~_BV(U2X0);  // the bootloader leaves it set
  UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
  UBRR0 = F_CPU / 16 / BAUD - 1;
  UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

uint16_t crc(const void* block, uint8_t size, Poll poll) {
  uint16_t sum = 0xFFFF;
  for (uint8_t at = 0; at < size; at++) {
    sum = _crc_xmodem_update(sum, static_cast<const uint8_t*>(block)[at]);
    if (at % BYTES_BETWEEN_POLLS == 0) poll();
  }
  return sum;
}

inline bool is_waiting() { return is_complete && sent == sizeof outgoing; }

inline void listen() {
  WITHOUT_INTERRUPTS { is_complete = false; }
}

// The request that is waiting, or null if it is damaged.
const Request* open(Poll poll) {
  uint8_t* const bytes = reinterpret_cast<uint8_t*>(&incoming);
  uint16_t at = 0;
  while (at < sizeof incoming) {
    const uint8_t run = bytes[at];
    bytes[at] = 0;
    at += run;
  }
  const bool whole = at == sizeof incoming && crc(&incoming.request, sizeof(Request), poll) == 0;
  return whole ? &incoming.request : nullptr;
}

inline Reply& blank_reply() {
  memset(&outgoing, 0, sizeof outgoing);
  return outgoing.reply;
}

void send(Poll poll) {
  outgoing.reply.crc = crc(&outgoing.reply, sizeof(Reply) - 2, poll);
  uint8_t* const bytes = reinterpret_cast<uint8_t*>(&outgoing);
  uint8_t next_zero = sizeof outgoing - 1;
  for (uint8_t at = next_zero - 1; at; at--) {
    if (bytes[at]) continue;
    bytes[at] = next_zero - at;
    next_zero = at;
  }
  WITHOUT_INTERRUPTS {
    sent = 0;
    UCSR0B |= _BV(UDRIE0);
  }
}

}  // namespace frames
