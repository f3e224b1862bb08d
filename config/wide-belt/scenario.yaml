# For `hw-sim run`, which then serves line.yaml.
machine: wide-belt
controller: {port: 5024}
camera: {serial: hw-sim-wide-belt}
sortd_port: 8760
page_port: 8761
