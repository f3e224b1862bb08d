# The simulated line.
recipe: demo
name: simulated
controller:
  link: modbus-tcp
  scan: 0 ms
  unit: 1
  write_address: 0
  read_address: 100
  word_order: high-first
  read_write: true
  host: 127.0.0.1
  port: 43149
  stamps: latched
belt:
  counts_per_mm: 10.0
  speed: 4401 mm/s
  max_speed: 5501 mm/s
  stall_time: 5 ms
  tolerance: 13.8 mm
  longest_piece: 233.8 mm
fork:
  debounce: 0.5 mm
camera:
  serial: hw-sim
  trigger: hardware
  distance: 440 mm
  mm_per_pixel: 0.8
  transfer_time: 40 ms
gates:
  lane_1:
    output: 1
    kind: pusher
    distance: 1540.2 mm
    width: 55 mm
    opening_delay: 3750 us
    closing_delay: 3750 us
    stroke: 7500 us
    recovery: 3750 us
    feedback: true
  lane_2:
    output: 2
    kind: pusher
    distance: 1980.2 mm
    width: 55 mm
    opening_delay: 3750 us
    closing_delay: 3750 us
    stroke: 7500 us
    recovery: 3750 us
    feedback: true
  lane_3:
    output: 3
    kind: pusher
    distance: 2420.2 mm
    width: 55 mm
    opening_delay: 3750 us
    closing_delay: 3750 us
    stroke: 7500 us
    recovery: 3750 us
    feedback: true
  lane_4:
    output: 4
    kind: pusher
    distance: 2860.2 mm
    width: 55 mm
    opening_delay: 3750 us
    closing_delay: 3750 us
    stroke: 7500 us
    recovery: 3750 us
    feedback: true
  lane_5:
    output: 5
    kind: pusher
    distance: 3300.2 mm
    width: 55 mm
    opening_delay: 3750 us
    closing_delay: 3750 us
    stroke: 7500 us
    recovery: 3750 us
    feedback: true
  lane_6:
    output: 6
    kind: pusher
    distance: 3740.2 mm
    width: 55 mm
    opening_delay: 3750 us
    closing_delay: 3750 us
    stroke: 7500 us
    recovery: 3750 us
    feedback: true
inputs:
  emergency_stop: true
  air_pressure: true
  bin_full: true
  exit_fork: 4125.2 mm
http:
  port: 35037
