// A program whose time is proportional to its argument: it sorts that many arrays of 800 numbers.
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 800 };

static int ascending(const void* a, const void* b) { return *(int*)a - *(int*)b; }

int main(int argc, char** argv) {
  static int keys[KEYS];
  unsigned state = 1, checksum = 0;
  for (int unit = atoi(argv[1]); unit; --unit) {
    for (int i = 0; i < KEYS; ++i) keys[i] = (state = state * 1664525 + 1013904223) >> 8;
    qsort(keys, KEYS, sizeof(int), ascending);
    checksum += keys[KEYS / 2];
  }
  printf("%u\n", checksum);
}
