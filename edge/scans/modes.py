"""What a scan is compared with: nothing, its own lower frequency, or a baseline."""

from typing import Literal

Mode = Literal["single", "two_frequency", "change"]
