"""A compact leading-order event generator around our matrix elements, with a timer on each stage.

launcher -> a worker per subprocess -> generator -> the stages
"""
