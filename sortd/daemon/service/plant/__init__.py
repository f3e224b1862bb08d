"""Prometheus and MQTT."""
