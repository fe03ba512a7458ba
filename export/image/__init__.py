"""The Raspberry Pi image: building it, writing it to a card, and signing its updates."""
