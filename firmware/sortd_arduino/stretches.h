// Follows each stretch of belt from the fork to its camera pulse, and reports it there.
#pragma once

#include "belt.h"

namespace stretches {

constexpr uint8_t WAITING_KEPT = 16;
constexpr uint8_t PULSES_KEPT = 16;
constexpr uint8_t PULSE_US = 100;

struct Stretch {
  uint16_t epoch;
  uint32_t lead, trail;
  uint8_t flags;
};

struct PulseReport {
  Stretch stretch;
  uint32_t count, at_us;

  void write_to(Pulse& pulse) const {
    pulse.epoch = stretch.epoch;
    pulse.lead = stretch.lead;
    pulse.trail = stretch.trail;
    pulse.count = count;
    pulse.at_us = at_us;
    pulse.flags = stretch.flags;
  }
};

enum class Beam : uint8_t { CLEAR, BROKEN, CLEARING };

uint32_t camera_counts, pulse_counts;
uint16_t debounce_counts, pulse_mode;
bool has_settings;

Beam beam;
Stretch at_fork;
Ring<Stretch, WAITING_KEPT> waiting;
bool is_booked;  // the pulse of the oldest waiting stretch
uint32_t booked_position;
Reports<PulseReport, PULSES_KEPT> pulses;

inline uint32_t last_pulse_us() {
  uint32_t us;
  WITHOUT_INTERRUPTS { us = belt::pulse_us; }
  return us;
}

void report_oldest(bool pulsed, uint32_t count) {
  PulseReport& report = pulses.add();
  report = {waiting[0], count, pulsed ? last_pulse_us() : belt::now.us};
  if (pulsed) report.stretch.flags |= PULSE_FLAG_PULSED;
  waiting.remove_oldest();
  is_booked = false;
}

void give_up_oldest() {
  const bool pulsed = is_booked && !belt::cancel(booked_position, belt::CAMERA_BIT);
  report_oldest(pulsed, pulsed ? booked_position : belt::now.count);
}

void give_up_waiting() {
  while (waiting.size()) give_up_oldest();
}

void end_stretch() {
  if (waiting.is_full()) give_up_oldest();
  waiting.append() = at_fork;
  beam = Beam::CLEAR;
  if (!belt::moving || !has_settings) give_up_waiting();
}

void begin_stretch(uint32_t lead, uint8_t flags) {
  at_fork = {belt::epoch, lead, 0, flags};
  beam = Beam::BROKEN;
}

// A belt that has rolled back gives no stretch a negative length.
uint32_t not_before_lead(uint32_t count) {
  return ahead(count, at_fork.lead) > 0 ? count : at_fork.lead;
}

void cut(uint32_t count) {
  at_fork.trail = count;
  at_fork.flags |= PULSE_FLAG_CUT_AT_TRAIL;
  end_stretch();
  begin_stretch(count, PULSE_FLAG_CUT_AT_LEAD);
}

void follow_beam(uint32_t count, bool blocked) {
  const bool shaded = blocked || pulse_mode == PULSE_MODE_ALWAYS;
  if (beam == Beam::BROKEN) {
    while (pulse_counts && ahead(count, at_fork.lead + pulse_counts) > 0)
      cut(at_fork.lead + pulse_counts);
    if (shaded) return;
    at_fork.trail = not_before_lead(count);
    beam = Beam::CLEARING;
  }
  if (beam == Beam::CLEARING && (!belt::moving || ahead(count, at_fork.trail) >= debounce_counts))
    end_stretch();
  if (!shaded) return;
  if (beam == Beam::CLEAR) begin_stretch(count, 0);
  beam = Beam::BROKEN;
}

void set_pulses(uint16_t mode, uint32_t counts) {
  if (mode == pulse_mode && counts == pulse_counts) return;
  if (beam == Beam::BROKEN) cut(not_before_lead(belt::now.count));
  if (beam == Beam::CLEARING) end_stretch();
  pulse_mode = mode;
  pulse_counts = counts;
}

void pulse_when_due() {
  if (is_booked && ahead(booked_position, belt::now.furthest) <= 0)
    report_oldest(true, booked_position);
  if (is_booked || !waiting.size()) return;
  const Stretch& stretch = waiting[0];
  booked_position = stretch.lead + (stretch.trail - stretch.lead) / 2 + camera_counts;
  const int32_t to_go = ahead(booked_position, belt::now.furthest);
  if (pulse_mode == PULSE_MODE_FRONTS && stretch.flags & PULSE_FLAG_CUT_AT_LEAD) {
    if (to_go <= 0) give_up_oldest();
    return;
  }
  // While the last pulse lasts, the camera would see no new edge.
  if (to_go > belt::BOOKING_COUNTS || board::Camera::is_on()) return;
  is_booked = belt::book(booked_position, belt::CAMERA_BIT);
  if (!is_booked) report_oldest(true, belt::pulse_camera_now());
}

// Returns whether the beam has been broken since the last call.
bool poll() {
  bool was_broken = false;
  for (uint8_t left = belt::now.edges; left; left--) {
    const belt::Edge edge = belt::next_edge();
    follow_beam(belt::count_at(edge), edge.blocked);
    was_broken |= edge.blocked;
  }
  follow_beam(belt::now.count, belt::fork_blocked);
  if (board::Camera::is_on() && ahead(belt::now.us, last_pulse_us()) >= PULSE_US)
    board::Camera::set(false);
  pulse_when_due();
  return was_broken;
}

void start_epoch() {
  if (beam == Beam::CLEARING) end_stretch();
  give_up_waiting();
}

uint32_t reported_to() {
  if (waiting.size()) return waiting[0].lead;
  return beam == Beam::CLEAR ? belt::now.count : at_fork.lead;
}

}  // namespace stretches
