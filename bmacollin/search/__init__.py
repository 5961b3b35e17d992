"""Which models are visited, with what weight, and how accurate is the result?"""
