# For `hw-sim run`, which then serves line.yaml.
machine: parquet
controller: {port: 5023}
camera: {serial: hw-sim-parquet}
sortd_port: 8758
page_port: 8759
