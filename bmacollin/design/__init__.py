"""From a formula and a DataFrame to checked rows, and to well-conditioned columns."""
