"""The arrays that a workload fills and its sampler reads, and the work that it does."""

# team[row]: 128 bytes each, so that no two threads share a pair of cache lines. A row per thread:
START, END, RESULT, NEXT_ITEM = range(4)
ROW = 16
# and a last row that they share:
QUEUE, IS_DYNAMIC, RECORDED, SUMS_AT, TIMELINE_AT, FORKED = range(6)

# sums[region], in nanoseconds. FORK, WAIT and SYNC are summed over threads too.
INSTANCES, WALL, FORK, WAIT, SYNC, CHECKSUM = range(6)
SUMS_PER_REGION = 6
MOST_REGIONS = 4
# timeline[instance]: its region, fork and join, then each thread's start and end.
TIMELINE_INSTANCES = 1000

# A step of work is x -> x * MULTIPLIER mod MODULUS (Park and Miller's generator). Each needs the
# one before, so none can be skipped, yet pow() gives the result of any number of them.
MULTIPLIER, MODULUS = 48271, 2**31 - 1
ITEMS_PER_THREAD = 16

# The quantum Monte Carlo proxy: as many orbitals as electrons, on a periodic grid.
ELECTRONS, GRID = 48, 24
# A walker's rows of ELECTRONS numbers: inverse[electron, orbital] first, then x, y and z, two of scratch,
# and one that starts with log |det| and the number of moves so far.
X, ORBITALS, COLUMN, STATE, ROWS = (ELECTRONS + row for row in (0, 3, 4, 5, 6))
