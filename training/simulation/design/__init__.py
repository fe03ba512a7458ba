"""What a device could see at best, and the injections that would let it see more."""
