"""Does collinearity make BMA unsafe here? The diagnostic that the thesis proposes."""
