"""Measuring the memory on recorded conversations, against what one would use in its place.

`logs` reads the files, `strategies` builds the prompts, `playing` meters them, and `results` shows the figures.
"""
