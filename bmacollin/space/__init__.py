"""Which models are admissible, and what is the prior weight of each? No response is seen."""
