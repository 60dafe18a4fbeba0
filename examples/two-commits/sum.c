#include <stdio.h>

enum { N = 2048 };
static volatile int matrix[N][N];

int main(void) {
  long sum = 0;
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) matrix[i][j] = 1;
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) sum += matrix[i][j];
  printf("sum = %ld\n", sum);
}
