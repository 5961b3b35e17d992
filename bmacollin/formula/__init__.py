"""Formulas, with the meaning that they have in R. No part of one is run as Python."""
