"""From simulated shards to a calibrated network, for any recipe."""
