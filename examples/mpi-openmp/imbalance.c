// Parallel regions with a known loss. Build with -DWITH_MPI to run several ranks.
#include <omp.h>
#include <stdio.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void work(double seconds) {
  for (const double end = omp_get_wtime() + seconds; omp_get_wtime() < end;) {
  }
}

int main(int argc, char** argv) {
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
#endif
  // Thread t gets t + 1 shares, so T threads wait for (T - 1) / 2T of the time: 25% with two.
  for (int step = 0; step < 20; ++step) {
#pragma omp parallel
    work(0.004 * (omp_get_thread_num() + 1));
  }

  // One thread works while the others wait at a barrier. Then each opens a region of its own.
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) work(0.02);
#pragma omp barrier
#pragma omp parallel for schedule(dynamic) num_threads(1)
    for (int i = 0; i < 4; ++i) work(0.005);
  }
#ifdef WITH_MPI
  // The threads are in balance here, but the last rank has three times the work of the others.
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int step = 0; step < 5; ++step) {
#pragma omp parallel
    work(rank && rank == ranks - 1 ? 0.15 : 0.05);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
#endif
  puts("done");
}
