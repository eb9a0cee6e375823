"""jobs/scaling, on this host."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from program import BINARY, ENVIRONMENT

JOBS = Path(__file__).parents[2] / "jobs"
sys.path.append(str(JOBS))
from study import design, launchers, main, plots, table  # noqa: E402

OUTER = ["--", "outer", "{in}", "--backend", "cpu", "--threads", "1"]
OLD_TABLE = """\
ranks,hosts,threads,shared,runs,seconds,fastest,slowest,speedup,efficiency,startup,read,exchange,compute,write
1,1,1,,3,8.0000,7.9000,8.2000,1.0000,1.0000,0.3000,0.1000,0.0000,7.5000,0.2000
2,1,1,,3,5.0000,4.9000,5.1000,1.6000,0.8000,0.3000,0.1000,0.4000,4.0000,0.2000
4,1,1,core,3,6.0000,5.9000,6.1000,,,0.3000,0.1000,0.9000,4.0000,0.2000
"""


def study(folder, *words, status=0):
    launch = ["--rowblock", BINARY, "--mpirun", "mpirun --oversubscribe --bind-to none"]
    done = subprocess.run(
        [sys.executable, JOBS / "scaling", words[0], "a study", *launch, *words[1:]],
        cwd=folder,
        env={**os.environ, **ENVIRONMENT, "TMPDIR": str(folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def rows_of(folder):
    with (folder / "a study" / "scaling.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_strong_study_goes_on_and_marks_shared_cores(tmp_path):
    crowd = len(os.sched_getaffinity(0)) + 1
    options = ["--gen", "X=90x40", *OUTER]
    study(tmp_path, "strong", "--ranks", "1", "--repeats", "1", *options)
    first = (tmp_path / "a study/runs/1-ranks-0.json").read_text()
    said = study(tmp_path, "strong", "--ranks", f"1,{crowd}", "--repeats", "2", *options)
    assert (said.count(" outer "), said.count(" --dry-run ")) == (4, 1)
    assert (tmp_path / "a study/runs/1-ranks-0.json").read_text() == first

    alone, crowded = rows_of(tmp_path)
    assert (alone["runs"], alone["shared"], alone["efficiency"]) == ("2", "", "1.0000")
    assert (crowded["shared"], crowded["speedup"], crowded["efficiency"]) == ("core", "", "")
    record = json.loads((tmp_path / "a study/study.json").read_text())
    assert "HDF5" in record["design"]["version"]
    assert record["hardware"][0]["host"] == os.uname().nodename
    assert (tmp_path / "a study/commands.log").read_text().count(" outer ") == 6
    assert Image.open(tmp_path / "a study/scaling.png").size == (1000, 1050)
    assert not list(tmp_path.glob("a study/*.h5"))
    assert "another study" in study(
        tmp_path, "strong", "--ranks", "1", *options, "--center", status=1
    )


def test_the_table_has_rates_traffic_grids_and_predictions(tmp_path):
    job = ["--", "matmul", "{in}:A", "{in}:/B", *OUTER[3:], "--rates", "link=1M,compute=1M"]
    words = ["strong", "--ranks", "1,2", "--repeats", "1", "--gen", "A=200x100", "B=100x200", *job]
    study(tmp_path, *words)
    rows = rows_of(tmp_path)
    assert ",".join(rows[0]).startswith(OLD_TABLE.split()[0] + ",")
    for row in rows:
        run, model = (
            json.loads((tmp_path / f"a study/runs/{row['ranks']}-ranks-{name}.json").read_text())
            for name in ("0", "predicted")
        )
        assert (model["predicted"], model["ranks"]) == (True, run["ranks"])
        assert float(row["predicted_seconds"]) == pytest.approx(model["seconds"]["total"], abs=1e-4)
        assert float(row["predicted_seconds"]) > 8 / run["ranks"]  # so it heard of the job's rates
        assert row["grid"] == row["predicted_grid"] == "{}x{}x{}".format(*run["grid"])
        assert float(row["flops_per_second"]) == pytest.approx(8e6 / run["seconds"]["total"], 1e-5)
        assert {name: int(row[f"bytes_{name}"]) for name in run["bytes"]} == run["bytes"]
        assert int(row["most_bytes_received"]) == max(r["bytes_received"] for r in run["per_rank"])
        assert row["gpu_hours"] == ""

    (tmp_path / "a study/runs/2-ranks-predicted.json").unlink()
    said = study(tmp_path, *words)
    assert (said.count(" matmul "), said.count(" --dry-run ")) == (1, 1)
    assert rows_of(tmp_path)[1]["predicted_seconds"]
    (tmp_path / "a study/scaling.png").unlink()
    assert plot(tmp_path / "a study").returncode == 0
    assert Image.open(tmp_path / "a study/scaling.png").size == (1000, 1050)


def test_a_study_outlives_a_failed_prediction(tmp_path):
    program = tmp_path / "no-model"
    program.write_text(f'#!/bin/sh\n[ "$2" != --dry-run ] && exec "{BINARY}" "$@"\n')
    program.chmod(0o755)
    options = ["--ranks", "1", "--repeats", "1", "--rowblock", program, "--gen", "X=9x9"]
    assert "no prediction for 1 ranks" in study(tmp_path, "strong", *options, *OUTER)
    assert rows_of(tmp_path)[0]["predicted_seconds"] == ""


def plot(path):
    command = [sys.executable, JOBS / "scaling", "plot", path]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_an_old_table_still_plots(tmp_path):
    (tmp_path / "scaling.csv").write_text(OLD_TABLE)
    assert plot(tmp_path / "scaling.csv").returncode == 0
    assert Image.open(tmp_path / "scaling.png").size == (1000, 700)
    assert (tmp_path / "scaling.csv").read_text() == OLD_TABLE


@pytest.mark.parametrize(
    ("text", "said"),
    [("", "no rows"), ("a,b\n1,2\n", "no column 'ranks'"), (OLD_TABLE + "8,1\n", "no study's")],
    ids=["empty", "foreign", "truncated"],
)
def test_a_table_that_cannot_be_plotted(tmp_path, text, said):
    (tmp_path / "scaling.csv").write_text(text)
    done = plot(tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert said in done.stderr


@pytest.mark.parametrize(
    ("job", "datasets", "want"),
    [
        ("matmul {in} {in}", "A=6x6", "matmul A A\nA=6x6"),
        ("matmul {in}:A {in}:/B", "A=6x2 B=2x6:f32", "matmul A B\nA=6x2 B=2x6:f32"),
        ("outer x.h5:/X", "", "outer x.h5:/X\n"),
    ],
)
def test_a_title_names_the_operands(job, datasets, want):
    study = design.Design("strong", job.split(), datasets.split(), "mpirun", "")
    assert main.title_of(study, []) == f"strong scaling of rowblock {want}"


def test_gpu_hours_count_a_shared_gpu_once(tmp_path):
    gpus = [("a", gpu, [gpu]) for gpu in range(2)]
    points = table.points_of([[report(1800, gpus)], [report(900, gpus * 2)]])
    table.write_csv(points, tmp_path / "scaling.csv")
    points = table.read_csv(tmp_path / "scaling.csv")
    assert [point.gpu_hours for point in points] == [1, 0.5]
    plots.draw(points, "strong", "", [tmp_path / "scaling.png"])
    assert Image.open(tmp_path / "scaling.png").size == (1000, 1400)


def test_a_weak_study_grows(tmp_path):
    study(
        tmp_path,
        "weak",
        "--ranks",
        "1,4",
        "--repeats",
        "1",
        "--gen",
        "X={30*sqrt(ranks)}x{ranks}",
        *OUTER,
    )
    shape = json.loads((tmp_path / "a study/runs/4-ranks-0.json").read_text())["shape"]
    assert shape == {"m": 60, "n": 60, "k": 4}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("weak --ranks 1 --gen X=9x9 -- outer {in}", 1, "size that grows"),
        ("strong --ranks 1 --gen X={ranks}x9 -- outer {in}", 1, "keeps its sizes"),
        ("strong --ranks 1 -- outer {in}", 1, "give both"),
        ("strong --ranks 1 -- outer x.h5 -o v.h5", 1, "leave out -o"),
        ("strong --ranks 1 -- outer absent.h5", 1, "absent.h5"),
        ("strong --ranks 0,1 -- outer x.h5", 2, "--ranks"),
        ("strong --ranks 1", 2, "a command"),
    ],
)
def test_a_study_that_makes_no_sense(tmp_path, words, status, said):
    stderr = study(tmp_path, *words.split(), status=status)
    assert said in stderr
    assert "Traceback" not in stderr


def report(seconds, places, flops=100, threads=1, **more):
    """A place is a host, a GPU or None, and some cores."""
    ranks = [
        {"host": host, "device": f"cuda:0 H100 GPU-{gpu}", "cores": cores, **more}
        for host, gpu, cores in places
    ]
    times = dict.fromkeys(["total", *table.PHASES], seconds)
    backend = "cpu" if places[0][1] is None else "cuda"
    facts = {"backend": backend, "ranks": len(ranks), "threads": threads, "flops": flops}
    moved = {"read": 3, "sent": 2, "written": 1}
    return facts | {"seconds": times, "bytes": moved, "per_rank": ranks}


@pytest.mark.parametrize(
    ("places", "options", "want"),
    [
        ([("a", 1, [0]), ("a", 2, [1])], {"threads": 2}, ""),
        ([("a", 1, [0]), ("a", 1, [1])], {}, "GPU"),
        ([("a", None, [0]), ("b", None, [0])], {}, ""),
        ([("a", None, [0, 1])] * 2, {}, ""),
        ([("a", None, [0, 1])] * 2, {"threads": 2}, "core"),
        ([("a", None, [0, 1])] * 2, {"core_quota": 1}, "core"),
        ([("a", None, [0]), ("a", None, [0]), ("a", None, [1, 2, 3])], {}, "core"),
    ],
)
def test_what_ranks_shared(places, options, want):
    assert table.what_is_shared(report(1, places, **options)) == want


def test_speedup_counts_work_from_the_first_clean_point():
    gpus = [("a", gpu, [gpu]) for gpu in range(8)]
    runs = [[report(time, gpus[:2]) for time in (10, 99, 9)], [report(5, gpus, flops=150)]]
    two, four, eight = table.points_of([*runs, [report(1, gpus[:2] * 2)]])
    assert (two.seconds, two.efficiency) == (10, 1)
    assert (four.speedup, four.shared) == (None, "GPU")
    assert (eight.speedup, eight.efficiency) == (3, 0.75)


def test_ranks_that_divide_the_same_cores_show_no_scaling():
    place = ("a", None, [0, 1, 2, 3])
    _, two = table.points_of([[report(2, [place], threads=4)], [report(1, [place] * 2, threads=2)]])
    assert (two.shared, two.speedup) == ("core", None)


def test_a_study_leaves_the_user_s_files_alone_and_notices_a_new_input(cpu):
    home = cpu.folder / "a study"
    job = ["--repeats", "1", "--", "outer", "a study/in-mine.h5", "--threads", "1"]
    home.mkdir()
    (home / "out.h5").write_text("mine")
    assert "holds other files" in study(cpu.folder, "strong", "--ranks", "1", *job, status=1)
    assert (home / "out.h5").read_text() == "mine"

    (home / "out.h5").unlink()
    study(cpu.folder, "strong", "--ranks", "1", *job, status=1)  # there is no input yet
    cpu.run("gen", home / "in-mine.h5", "X=9x9")
    for ranks in "12":
        study(cpu.folder, "strong", "--ranks", ranks, *job)
    assert [row["ranks"] for row in rows_of(cpu.folder)] == ["1", "2"]
    cpu.run("gen", home / "in-mine.h5", "X=19x9", "--force")
    assert "differ in shape" in study(cpu.folder, "strong", "--ranks", "3", *job, status=1)


def test_a_study_s_own_srun_ends_a_run_whose_task_dies():
    def options(mpirun):
        return launchers.Here("rowblock", mpirun).command(2, ["devices"])[1:-4]

    assert options("/usr/bin/srun --mpi=pmix") == ["--kill-on-bad-exit", "--mpi=pmix"]
    assert options("mpirun --bind-to none") == ["--bind-to", "none"]
