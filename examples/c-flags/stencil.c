// Smooths n numbers with a three-point stencil, and prints how long that took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char** argv) {
  const long n = argc > 1 ? atol(argv[1]) : 1000;
  float *from = malloc(n * sizeof(float)), *to = malloc(n * sizeof(float));
  for (long i = 0; i < n; ++i) from[i] = to[i] = i;

  const double start = microseconds();
  for (long sweep = 0; sweep < 20000000 / n; ++sweep) {
    for (long i = 1; i < n - 1; ++i) to[i] = 0.25f * (from[i - 1] + 2 * from[i] + from[i + 1]);
    float* swap = from;
    from = to, to = swap;
  }
  printf("kernel time: %.1f usec\n", microseconds() - start);
  printf("a straight line stays straight: %s\n", from[n / 2] == n / 2 ? "PASSED" : "FAILED");
}
