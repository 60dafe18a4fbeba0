"""The Standard Model, processes, colour, Feynman rules, the recursion and phase space."""
