"""Learn species from a few photos and name the rest to the deepest trustworthy rank."""
