"""The figures, one module for each question that they answer."""
