# yaml-language-server: $schema=../line.schema.json
#
# The line of scenario.yaml: synthetic oak slabs on `fastest`, whose pushers cannot be bought.
# For a real line, start from `sortd init`. Every key is explained in docs/line-file.md.
format: 1
name: simulated-oak
recipe: oak

controller:
  link: modbus-tcp
  host: 127.0.0.1
  port: 5021

belt:
  counts_per_mm: 10
  speed: 2660 mm/s
  max_speed: 3325 mm/s
  stall_time: 5 ms
  tolerance: 13.8 mm
  longest_piece: 233.8 mm

camera:
  producer: ../../hw_sim/camera/hw_sim.cti   # built by `make setup`
  serial: hw-sim-slabs
  exposure: 50 us
  gain: 6 dB
  transfer_time: 40 ms
  distance: 426.4 mm
  mm_per_pixel: 0.1

gates:
  lane_1:
    output: 1
    kind: pusher
    distance: 1091.4 mm
    width: 55 mm
    opening_delay: 6 ms
    closing_delay: 6 ms
    stroke: 12 ms
    recovery: 6 ms
    feedback: true
  lane_2:
    output: 2
    kind: pusher
    distance: 1531.4 mm
    width: 55 mm
    opening_delay: 6 ms
    closing_delay: 6 ms
    stroke: 12 ms
    recovery: 6 ms
    feedback: true
  lane_3:
    output: 3
    kind: pusher
    distance: 1971.4 mm
    width: 55 mm
    opening_delay: 6 ms
    closing_delay: 6 ms
    stroke: 12 ms
    recovery: 6 ms
    feedback: true
  lane_4:
    output: 4
    kind: pusher
    distance: 2411.4 mm
    width: 55 mm
    opening_delay: 6 ms
    closing_delay: 6 ms
    stroke: 12 ms
    recovery: 6 ms
    feedback: true
  lane_5:
    output: 5
    kind: pusher
    distance: 2851.4 mm
    width: 55 mm
    opening_delay: 6 ms
    closing_delay: 6 ms
    stroke: 12 ms
    recovery: 6 ms
    feedback: true
  lane_6:
    output: 6
    kind: pusher
    distance: 3291.4 mm
    width: 55 mm
    opening_delay: 6 ms
    closing_delay: 6 ms
    stroke: 12 ms
    recovery: 6 ms
    feedback: true

inputs:
  emergency_stop: true
  air_pressure: true
  bin_full: true
  exit_fork: 3676.4 mm

http:
  port: 8752
