import re

from kernelsweep.readers.draft import Draft, Format
from kernelsweep.readers.quantities import quantity


def read(lines):
    for number, line in lines:
        if found := re.match(r"TALLY (\w+) (\S+) ms", line):
            yield Draft([quantity("time", found[2], "ms", number)], {"variant": found[1]})


READER = Format(read, markers=["TALLY "], compare="variant")
