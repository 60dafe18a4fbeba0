"""A developer's folders of tput, tmad and tlau logs, and two sets of them."""

import pytest


def tput(backend, rate, folder="gg_tt", flags="", precision="d", after=""):
    build = f"/x/{folder}.mad/SubProcesses/P1_gg_ttx/build.{backend}_{precision}_inl0_hrd0"
    return (
        f"runExe {build}/check_cpp.exe -p 64 256 2 {flags} OMP=\n"
        f"EvtsPerSec[MECalcOnly] (3a) = ( {rate:e} )  sec^-1\n"
        f"runTest {build}/runTest_cpp.exe\n{after}"
    )


def tmad(step, seconds, build="."):
    return (
        f"*** {step} ***\nExecuting ' {build}/madevent < in > out'\n"
        f" [COUNTERS] PROGRAM\u00a0TOTAL          :    {seconds:.4f}s\n"
    )


def test_options_models_and_failed_tests_are_told_apart(bring):
    log = tput("avx2", 6) + tput("none", 2) + tput("avx2", 3, flags="--bridge")
    log += tput("sse4", 4, after="[  FAILED  ] 2 tests, listed below:\n")
    log += tput("none", 1, "susy_gg_tt") + tput("avx2", 5, "susy_gg_tt")
    log += "CUDACPP_RUNTIME_BLASCOLORSUM=1\n" + tput("avx2", 7)
    found = bring({"log.txt": log}, against="none")
    assert found.rows("comparisons", "model", "baseline", "candidate", "ratio") == [
        ("sm", "none", "avx2", 3),
        ("susy", "none", "avx2", 5),
    ]
    assert found.rows("cells", "backend", status="failed") == [("sse4",)]
    assert found.rows("pivot", "process", "options", "backend=avx2") == [
        ("sm_gg_ttx", "", 6), ("sm_gg_ttx", "bridge", 3), ("susy_gg_ttx", "", 5), ("sm_gg_ttx", "blascolorsum", 7),
    ]  # fmt: skip


def test_the_run_that_prepares_is_no_sample_and_fortran_is_each_precisions_baseline(bring):
    files = {
        f"{precision}.txt": "Working directory (run): /x/heft_gg_bb.mad/SubProcesses/P1_gg_bbx\n"
        + tmad("(1) EXECUTE MADEVENT_FORTRAN (create results.dat)", 3)
        + tmad("(1) EXECUTE MADEVENT_FORTRAN x1 (create events.lhe)", 1)
        + tmad("(2-avx2) EXECUTE MADEVENT_CPP x1 (create events.lhe)", time, f"./build.avx2_{precision}_inl0_hrd0")
        + "EvtsPerSec[MECalcOnly] (3a) = ( 1.0e5 )  sec^-1\n"
        for precision, time in (("d", 0.8), ("f", 0.5))
    }  # fmt: skip
    found = bring(files, exclude={"size": "preparation"})
    assert found.rows("ranking", "process", "precision", "speedup") == [
        ("heft_gg_bbx", "double", 1.25),
        ("heft_gg_bbx", "float", 2),
    ]
    assert len(found.rows("cells")) == 4 and "output of mg-check is left out" in found.text


def test_a_gpu_is_compared_with_the_cpus_runs_on_one_thread(bring):
    def threaded(threads, rate):
        return tput("avx2", rate).replace(
            "Evts", f"OMP threads / `nproc --all` = {threads} / 4\nEvts"
        )

    found = bring({"cpu.txt": threaded(1, 2) + threaded(4, 7), "gpu.txt": tput("cuda", 90)})
    assert found.rows("comparisons", "omp_threads", "baseline", "candidate", "ratio") == [
        ("1", "avx2", "cuda", 45)
    ]


def test_a_run_without_a_cross_section_says_so(read):
    log = tmad("(1) EXECUTE MADEVENT_FORTRAN x1 (create events.lhe)", 1)
    log += "*** (2-none) EXECUTE MADEVENT_CPP x1 (create events.lhe) ***\n"
    _, run = read(log + " [XSECTION] ERROR! No cross section in log file:\n   /tmp/out\n").runs
    assert run.failure.reason == "madevent says: No cross section in log file (line 5)"


def test_a_launch_has_a_process_and_a_backend(read):
    (run,) = read(
        "M A D E V E N T\nINFO: load configuration from /x/gg_ttg.mad/Cards/me5_configuration.txt\n"
        "Building madevent with 'cpp512y' matrix elements\n     Nb of events :  10000\n"
        "60.48user 5.70system 1:33.95elapsed 194%CPU\n"
    ).runs
    assert run.axes == {"process": "gg_ttg", "model": "sm", "backend": "512y"}
    assert run.values[0].number == 93.95


def test_two_sets_are_ranked_by_change_across_machines(bring):
    before = {"none": [10, 12, 11], "sse4": [20, 22], "avx2": [40], "512y": [50], "512z": [9]}
    after = {"none": [5, 6, 7], "sse4": [21, 23], "avx2": [80], "512y": [45]}
    files = {
        f"{name}/log.txt": f"On host [CPU: {name} chip] [GPU: none]:\n"
        + "".join(tput(backend, rate) for backend, rates in own.items() for rate in rates)
        for name, own in (("new", after), ("old", before))
    }
    found = bring(files, axes={"commit": "(old|new)/log"}, against="old")
    assert found.rows("ranking", "rank", "backend", "speedup") == [
        (1, "none", pytest.approx(6 / 11)), (2, "512y", 0.9), (3, "sse4", pytest.approx(22 / 21)), (4, "avx2", 2),
    ]  # fmt: skip
    assert found.rows("ranking", "before_min", "after_max", "beyond_spread")[::2] == [
        (10, 7, True),
        (20, 23, False),
    ]
    for words in (
        "new against old, in 4 common cells (unpaired runs): slower in 2, faster in 2",
        "1 cell without a counterpart",
        "from 11 /s (10 /s to 12 /s in 3 runs) to 6 /s",
        "different hardware",
    ):
        assert words in found.text


def test_against_the_previous_value_and_keys_that_name_nothing(bring):
    table = {"t.csv": "n,time_s\n10,4.0\n2,2.0\n1,1.0\n1,1.0\n"}
    found = bring(table, against="previous")
    assert found.rows("comparisons", "baseline", "candidate", "ratio") == [
        ("1", "2", 2),
        ("2", "10", 2),
    ]
    assert "one run each" not in found.text
    slips = bring(table, compare="n", against="3", exclude=[{"m": 1}, {"n": 100}])
    assert not slips.rows("comparisons")
    for words in ("against: no log has n '3'", "has no axis 'm'", "exclude: no log has n '100'"):
        assert words in slips.text
