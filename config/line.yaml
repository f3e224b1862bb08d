# yaml-language-server: $schema=line.schema.json
#
# The line that `hw-sim run` serves: synthetic amber on `fastest`, whose valves cannot be bought.
# For a real line, start from `sortd init`. Every key is explained in docs/line-file.md.
format: 1
name: simulated-amber
recipe: amber

controller:
  link: modbus-tcp
  host: 127.0.0.1
  port: 5020

belt:
  counts_per_mm: 10
  speed: 1581 mm/s
  max_speed: 1976 mm/s
  stall_time: 1.2 ms
  tolerance: 0.8 mm
  longest_piece: 12.8 mm

camera:
  producer: ../hw_sim/camera/hw_sim.cti   # built by `make setup`
  serial: hw-sim
  exposure: 50 us
  gain: 6 dB
  transfer_time: 2 ms
  distance: 25.1 mm
  mm_per_pixel: 0.06

gates:
  lane_1:
    output: 1
    kind: air-jet
    distance: 420.4 mm
    width: 3 mm
    opening_delay: 0.6 ms
    closing_delay: 0.6 ms
    stroke: 1.2 ms
    recovery: 0.6 ms
    feedback: true
  lane_2:
    output: 2
    kind: air-jet
    distance: 444.4 mm
    width: 3 mm
    opening_delay: 0.6 ms
    closing_delay: 0.6 ms
    stroke: 1.2 ms
    recovery: 0.6 ms
    feedback: true
  lane_3:
    output: 3
    kind: air-jet
    distance: 468.4 mm
    width: 3 mm
    opening_delay: 0.6 ms
    closing_delay: 0.6 ms
    stroke: 1.2 ms
    recovery: 0.6 ms
    feedback: true
  lane_4:
    output: 4
    kind: air-jet
    distance: 492.4 mm
    width: 3 mm
    opening_delay: 0.6 ms
    closing_delay: 0.6 ms
    stroke: 1.2 ms
    recovery: 0.6 ms
    feedback: true
  lane_5:
    output: 5
    kind: air-jet
    distance: 516.4 mm
    width: 3 mm
    opening_delay: 0.6 ms
    closing_delay: 0.6 ms
    stroke: 1.2 ms
    recovery: 0.6 ms
    feedback: true
  lane_6:
    output: 6
    kind: air-jet
    distance: 540.4 mm
    width: 3 mm
    opening_delay: 0.6 ms
    closing_delay: 0.6 ms
    stroke: 1.2 ms
    recovery: 0.6 ms
    feedback: true

inputs:
  emergency_stop: true
  air_pressure: true
  bin_full: true
  exit_fork: 561.4 mm

http:
  port: 8750
