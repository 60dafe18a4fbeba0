// A blocked matrix product whose tiles and unrolling are TI, TJ, TK and UNROLL. It returns its milliseconds.
#include <stdio.h>
#include <time.h>

#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(count) PRAGMA(GCC unroll count)
enum { N = 384 };
static float a[N][N], b[N][N], c[N][N];

float product(int seed) {
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) a[i][j] = i + seed, b[i][j] = j, c[i][j] = 0;
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i0 = 0; i0 < N; i0 += TI)
    for (int k0 = 0; k0 < N; k0 += TK)
      for (int j0 = 0; j0 < N; j0 += TJ)
        for (int i = i0; i < i0 + TI; ++i)
          UNROLLED(UNROLL) for (int k = k0; k < k0 + TK; ++k)
            for (int j = j0; j < j0 + TJ; ++j) c[i][j] += a[i][k] * b[k][j];
  clock_gettime(CLOCK_MONOTONIC, &end);
  const float milliseconds = (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6;
  return c[1][1] == N * (1 + seed) ? milliseconds : -1;
}

#ifdef PROGRAM
int main(int argc, char** argv) {
  product(argc);
  printf("%.5f ms\n", product(argc));
}
#endif
