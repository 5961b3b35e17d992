"""What is the evidence for a model, and what are its coefficients? One file for each family."""
