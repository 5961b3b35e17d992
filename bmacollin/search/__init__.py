"""Ways to visit the models of one data set: all of them, a list of them, or a sample."""
