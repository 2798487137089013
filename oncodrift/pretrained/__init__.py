"""Models that travel: one file of class-level figures, with a card that describes it."""
