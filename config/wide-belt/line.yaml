# yaml-language-server: $schema=../line.schema.json
#
# The simulator's machine `wide-belt`: a line-scan camera and two banks of 64 nozzles, with no fork.
# Its figures are those of hw_sim/world/machines.py, and a test holds them equal. To try others,
# give a copy to `hw-sim demo --line`. Every key is explained in docs/line-file.md.
format: 1
name: wide-belt
recipes: recipes
recipe: amber

controller:
  link: modbus-tcp
  host: 127.0.0.1
  port: 5024
  scan: 1 ms
  stamps: latched
  queue: 512
  poll: 5 ms

belt:
  counts_per_mm: 10.0
  speed: 2000 mm/s
  max_speed: 2200 mm/s
  ramp_time: 300 ms
  backlash: 1.5 mm
  stall_time: 50 ms
  tolerance: 1 mm
  longest_piece: 12 mm
  shortest_piece: 6 mm

camera:
  producer: ../../hw_sim/camera/hw_sim.cti
  serial: hw-sim-wide-belt
  sensor: line
  region:
    width: 3000
    height: 128
  distance: 200 mm
  travel: up
  mm_per_pixel: 0.2
  transfer_time: 8 ms

gates:
  lane_1:
    output: 1
    kind: air-jet
    distance: 500 mm
    width: 4 mm
    opening_delay: 2 ms
    closing_delay: 2 ms
    jitter: 300 us
    stroke: 2 ms
    max_stroke: 100 ms
    recovery: 1 ms
    feedback: false
    nozzles: 64
    first_nozzle: -295.31 mm
    last_nozzle: 295.31 mm
  lane_2:
    output: 2
    kind: air-jet
    distance: 700 mm
    width: 4 mm
    opening_delay: 2 ms
    closing_delay: 2 ms
    jitter: 300 us
    stroke: 2 ms
    max_stroke: 100 ms
    recovery: 1 ms
    feedback: false
    nozzles: 64
    first_nozzle: -295.31 mm
    last_nozzle: 295.31 mm

inputs:
  emergency_stop: true
  air_pressure: true
  bin_full: true

records:
  disk_limit: 30 GB  # a shift at 1,500 a second

http:
  port: 8760
