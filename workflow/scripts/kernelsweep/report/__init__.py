"""Figures, the HTML page and the terminal summary, made from the tables alone."""
