"""What surrounds the daemon on a device: set-up from the boot partition, health, and signed installs."""
