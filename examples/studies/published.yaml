# The studies' own logs, if you have them. Give this file after another, and both are in one report.
imports:
  published-sorts: published/bitonic/*.out
  published-temporaries: published/mg-check/ggttgg_*.txt
  published-drell-yan: published/gridpack/dy4j_summary.txt
  published-scale-update: published/madevent/ggttggg_cuda_detailed_one_run.txt
  published-miniqmc: published/maqao/miniqmc_openmp_regions.txt
