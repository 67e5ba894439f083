"""What should change next? Noise, misses and spend of one reviewer, and filters that would help."""
