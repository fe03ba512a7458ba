"""Looking at a recording before, or instead of, judging it."""
