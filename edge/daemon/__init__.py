"""The service on the device: frames in, stored verdicts and alarms out."""
