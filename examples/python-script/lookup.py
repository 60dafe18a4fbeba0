"""Looks numbers up in a list or a set, and prints the time as JSON."""

import json
import sys
import time

container = {"list": list, "set": set}[sys.argv[1]](range(2000))
start = time.perf_counter()
found = sum(number in container for number in range(0, 4000, 4))
print(json.dumps({"found": found, "seconds": {"lookup": time.perf_counter() - start}}))
