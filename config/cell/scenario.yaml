# For `hw-sim run`, which then serves line.yaml.
machine: cell
controller: {port: 5022}
camera: {serial: hw-sim-cell}
sortd_port: 8756
page_port: 8757
