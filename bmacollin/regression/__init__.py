"""What does BMA say about this data? The way from a formula to a `Fit`."""
