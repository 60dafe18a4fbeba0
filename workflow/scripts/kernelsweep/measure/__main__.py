import sys

from kernelsweep.measure.sample import main

main(*sys.argv[1:])
