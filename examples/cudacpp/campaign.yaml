# Our matrix elements beside those of MadGraph's cudacpp, on one core, in double, with AVX2.
# Set CUDACPP to a folder that holds gg_tt.sa, gg_ttg.sa, gg_ttgg.sa and gg_ttggg.sa, each with its
# check_cpp.exe built for AVX2.
benchmarks:
  beside-cudacpp:
    suite: command
    folder: examples/cudacpp
    matrix:
      process: [g g > t t~, g g > t t~ g, g g > t t~ g g, g g > t t~ g g g, u u~ > e+ e- g g g g]
      # cudacpp has no Drell-Yan with four gluons, so that one stands beside its gg_ttgg.
      theirs:
        - gg_tt.sa/SubProcesses/P1_Sigma_sm_gg_ttx
        - gg_ttg.sa/SubProcesses/P1_Sigma_sm_gg_ttxg
        - gg_ttgg.sa/SubProcesses/P1_Sigma_sm_gg_ttxgg
        - gg_ttggg.sa/SubProcesses/P1_Sigma_sm_gg_ttxggg
        - gg_ttgg.sa/SubProcesses/P1_Sigma_sm_gg_ttxgg
      blocks: [2048, 512, 64, 4, 64]
      events: [262144, 65536, 8192, 512, 8192]
      code: [cudacpp, kernelsweep]
    tie: [process, theirs, blocks, events]
    compare: code
    threads: 1
    budget: 120
    rounds: 15
    run: |
      case {code} in
        cudacpp) cd "$CUDACPP"/{theirs} && ./check_cpp.exe -p {blocks} 32 2 ;;
        kernelsweep) python3 library.py {process} {events} ;;
      esac
    metrics:
      throughput: {reader: mg-check}

  suite:
    suite: me
    matrix:
      process: [g g > t t~, g g > t t~ g, g g > t t~ g g, g g > t t~ g g g, u u~ > e+ e- g g g g]
      backend: avx2

  precision:
    suite: me
    matrix: {backend: avx2, events: 8192, precision: [double, single, mixed]}
    compare: precision
    budget: 30

  threads:
    suite: me
    matrix: {backend: avx2, events: 16384, threads: [1, 2]}
    compare: threads

  order:
    suite: me
    matrix: {backend: avx2, order: [numbered, first-use, shuffle-1]}
    compare: order
