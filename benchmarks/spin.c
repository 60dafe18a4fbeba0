// A program whose time is proportional to its argument: it sorts that many arrays of 4,000 numbers.
#include <stdio.h>
#include <stdlib.h>

static int ascending(const void* a, const void* b) { return *(int*)a - *(int*)b; }

int main(int argc, char** argv) {
  static int keys[4000];
  unsigned state = 1, checksum = 0;
  for (int unit = atoi(argv[1]); unit; --unit) {
    for (int i = 0; i < 4000; ++i) keys[i] = (state = state * 1664525 + 1013904223) >> 8;
    qsort(keys, 4000, sizeof(int), ascending);
    checksum += keys[2000];
  }
  printf("%u\n", checksum);
}
