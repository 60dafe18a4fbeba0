"""The two limits of a roofline: the bandwidth of memory, and the peak of multiplications and additions."""

CHAINS = 12  # of dependent operations, enough to fill two pipelines of any current processor
