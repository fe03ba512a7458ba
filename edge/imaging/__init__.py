"""Pictures of the conductivity."""
