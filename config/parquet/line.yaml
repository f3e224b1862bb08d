# yaml-language-server: $schema=../line.schema.json
#
# The simulator's machine `parquet`: long strips, four pushers and a PLC that does all in its scan.
# Its figures are those of hw_sim/world/machines.py, and a test holds them equal. To try others,
# give a copy to `hw-sim demo --line`. Every key is explained in docs/line-file.md.
format: 1
name: parquet
recipe: oak

controller:
  link: modbus-tcp
  host: 127.0.0.1
  port: 5023
  scan: 10 ms
  stamps: scan
  output_delay: 5 ms
  queue: 64

belt:
  counts_per_mm: 10.0
  speed: 1500 mm/s
  max_speed: 1650 mm/s
  ramp_time: 300 ms
  backlash: 1.5 mm
  stall_time: 50 ms
  tolerance: 20 mm
  longest_piece: 2200 mm
  shortest_piece: 400 mm

fork:
  debounce: 5 mm

camera:
  producer: ../../hw_sim/camera/hw_sim.cti
  serial: hw-sim-parquet
  sensor: area
  region:
    width: 2448
    height: 2048
  distance: 500 mm
  travel: right
  mm_per_pixel: 0.12
  transfer_time: 50 ms

gates:
  lane_1:
    output: 1
    kind: pusher
    distance: 3500 mm
    width: 100 mm
    opening_delay: 150 ms
    closing_delay: 300 ms
    jitter: 20 ms
    stroke: 200 ms
    max_stroke: 1000 ms
    recovery: 100 ms
    feedback: true
  lane_2:
    output: 2
    kind: pusher
    distance: 6000 mm
    width: 100 mm
    opening_delay: 150 ms
    closing_delay: 300 ms
    jitter: 20 ms
    stroke: 200 ms
    max_stroke: 1000 ms
    recovery: 100 ms
    feedback: true
  lane_3:
    output: 3
    kind: pusher
    distance: 8500 mm
    width: 100 mm
    opening_delay: 150 ms
    closing_delay: 300 ms
    jitter: 20 ms
    stroke: 200 ms
    max_stroke: 1000 ms
    recovery: 100 ms
    feedback: true
  lane_4:
    output: 4
    kind: pusher
    distance: 11000 mm
    width: 100 mm
    opening_delay: 150 ms
    closing_delay: 300 ms
    jitter: 20 ms
    stroke: 200 ms
    max_stroke: 1000 ms
    recovery: 100 ms
    feedback: true

inputs:
  emergency_stop: true
  air_pressure: true
  bin_full: true
  exit_fork: 13500 mm

http:
  port: 8758
