"""Publishing to an MQTT broker, through an outbox that outlives the runner."""
