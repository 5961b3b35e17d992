"""Timings of the public calls, beside R where it is installed. Run them with `make bench`."""
