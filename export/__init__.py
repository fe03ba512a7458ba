"""From a trained model to a checked bundle, and from a bundle to a device image."""
