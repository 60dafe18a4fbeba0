"""The arrays that a workload fills and its sampler reads, and the work that it does."""

# stamps[thread]: 128 bytes each, so that no two threads share a pair of cache lines.
START, END, RESULT = range(3)
STAMPS_PER_THREAD = 16

# sums[region], in nanoseconds. FORK, WAIT and SYNC are summed over threads too.
INSTANCES, WALL, FORK, WAIT, SYNC, CHECKSUM = range(6)
SUMS_PER_REGION = 6

# A step of work is x -> x * MULTIPLIER mod MODULUS (Park and Miller's generator). Each needs the
# one before, so none can be skipped, yet pow() gives the result of any number of them.
MULTIPLIER, MODULUS = 48271, 2**31 - 1
