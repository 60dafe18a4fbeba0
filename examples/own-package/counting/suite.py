from kernelsweep.model.metric import Metric, Reading
from kernelsweep.model.recipe import Axis, Recipe
from kernelsweep.suites.axes import whole_number
from kernelsweep.suites.base import BaseSuite


class CountingSuite(BaseSuite):
    axes = {"n": Axis(whole_number(1, 10**9), default=1000)}
    reading = Reading([Metric("time", "s")])

    def recipe(self, cell, hardware):
        return Recipe("counting.sampler", {"n": cell["n"]}, "native")
