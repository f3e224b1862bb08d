"""The service process: recipes, records, HTTP API, page, metrics and MQTT."""
