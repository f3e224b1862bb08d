# For `hw-sim run`, which then serves line.yaml.
machine: workshop
controller: {device: tty}
camera: {serial: hw-sim-workshop}
sortd_port: 8754
page_port: 8755
