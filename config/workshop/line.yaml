# yaml-language-server: $schema=../line.schema.json
#
# The simulator's machine `workshop`: six air jets and an Arduino Uno.
# Its figures are those of hw_sim/world/machines.py, and a test holds them equal. To try others,
# give a copy to `hw-sim demo --line`. Every key is explained in docs/line-file.md.
format: 1
name: workshop
recipes: ../recipes
recipe: amber

controller:
  link: serial
  device: tty
  baud: 500000
  scan: 0 ms
  stamps: latched
  queue: 32

belt:
  counts_per_mm: 10.0
  speed: 500 mm/s
  max_speed: 550 mm/s
  ramp_time: 300 ms
  backlash: 1.5 mm
  stall_time: 50 ms
  tolerance: 1 mm
  longest_piece: 15 mm
  shortest_piece: 5 mm

fork:
  debounce: 0.5 mm

camera:
  producer: ../../hw_sim/camera/hw_sim.cti
  serial: hw-sim-workshop
  distance: 50 mm
  travel: right
  mm_per_pixel: 0.059375
  transfer_time: 5 ms

gates:
  lane_1:
    output: 1
    kind: air-jet
    distance: 200 mm
    width: 5 mm
    opening_delay: 5 ms
    closing_delay: 5 ms
    jitter: 1 ms
    stroke: 10 ms
    max_stroke: 100 ms
    recovery: 5 ms
    feedback: false
  lane_2:
    output: 2
    kind: air-jet
    distance: 260 mm
    width: 5 mm
    opening_delay: 5 ms
    closing_delay: 5 ms
    jitter: 1 ms
    stroke: 10 ms
    max_stroke: 100 ms
    recovery: 5 ms
    feedback: false
  lane_3:
    output: 3
    kind: air-jet
    distance: 320 mm
    width: 5 mm
    opening_delay: 5 ms
    closing_delay: 5 ms
    jitter: 1 ms
    stroke: 10 ms
    max_stroke: 100 ms
    recovery: 5 ms
    feedback: false
  lane_4:
    output: 4
    kind: air-jet
    distance: 380 mm
    width: 5 mm
    opening_delay: 5 ms
    closing_delay: 5 ms
    jitter: 1 ms
    stroke: 10 ms
    max_stroke: 100 ms
    recovery: 5 ms
    feedback: false
  lane_5:
    output: 5
    kind: air-jet
    distance: 440 mm
    width: 5 mm
    opening_delay: 5 ms
    closing_delay: 5 ms
    jitter: 1 ms
    stroke: 10 ms
    max_stroke: 100 ms
    recovery: 5 ms
    feedback: false
  lane_6:
    output: 6
    kind: air-jet
    distance: 500 mm
    width: 5 mm
    opening_delay: 5 ms
    closing_delay: 5 ms
    jitter: 1 ms
    stroke: 10 ms
    max_stroke: 100 ms
    recovery: 5 ms
    feedback: false

inputs:
  emergency_stop: true
  air_pressure: true
  bin_full: true

http:
  port: 8754
