"""One rank to a host of a mock cluster, whose links are real and whose devices are paced.

0.53 GFLOP/s against 10 MB/s at 2048^3 has the balance of 85 TFLOP/s against 25 GB/s at 131072^3.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
from harness import Bench, Check, print_row, product_check

CLUSTER = Path(__file__).resolve().parents[1] / "mock-cluster.sh"
PACED_BLAS = Path(__file__).with_name("paced_blas.c")
SIDE, LINK_MBYTES, GFLOPS = 2048, 10, 0.53
RATES = f"--rates link={LINK_MBYTES}M,compute={GFLOPS}G"
COUNTER_TOLERANCE = 0.1


@dataclass
class Run:
    report: Any
    counted: int  # bytes into the busiest host, by its network interface

    @property
    def seconds(self) -> float:
        return float(self.report["seconds"]["total"] - self.report["seconds"]["startup"])

    @property
    def grid(self) -> str:
        return "x".join(map(str, self.report["grid"]))

    @property
    def received(self) -> int:
        return int(max(rank["bytes_received"] for rank in self.report["per_rank"]))


def run(bench: Bench, hosts: int, job: str, paced: bool = False) -> Run:
    command: list[object] = [CLUSTER, hosts, 1, LINK_MBYTES]
    if paced:
        command += ["-x", f"LD_PRELOAD={bench.path('paced.so')}", "-x", f"PACED_FLOPS={GFLOPS}e9"]
    command += [bench.binary, *job.split(), "-o", "out.h5", "--kernel", "blas", "--backend", "cpu"]
    command += ["--threads", 1, "--no-sync", "--quiet", "--report", "report.json"]
    for name in ("out.h5", "report.json"):
        bench.path(name).unlink(missing_ok=True)
    words = list(map(str, command))
    done = subprocess.run(words, cwd=bench.folder, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"this failed on {hosts} mock hosts: {job}")
    return Run(bench.report(), int(done.stdout.split()[-1]))


def was_paced(file: h5py.File) -> None:
    if any(result[0].any() for result in file.values()):
        raise SystemExit("the paced BLAS was not used; rowblock must link its BLAS dynamically")


def measure(bench: Bench, hosts: int, job: str, check: Check) -> Run:
    """The median paced run. Those write zeros, so real runs check the job on the same grid."""

    def verify(options: str = "") -> str:
        real = run(bench, hosts, f"{job} {options} --verify")
        bench.check(check)
        return real.grid

    bench.call(["cc", "-O2", "-shared", "-fPIC", PACED_BLAS, "-o", "paced.so"])
    verified, runs = verify(), []
    for _ in range(bench.repeats):
        runs.append(run(bench, hosts, job, paced=True))
        bench.check(was_paced)
    median = sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]
    if median.grid != verified:  # without --rates, the plan goes by what it measures
        verify(f"--grid {median.grid}")
    return median


def print_rows(
    bench: Bench, work: str, job: str, ours: Run, alone: float, input_bytes: int, reach: float
) -> None:
    """The speed-up over the ideal is the efficiency. The model is always told the true rates."""
    hosts = ours.report["ranks"]
    model = run(bench, hosts, f"{job} {RATES} --grid {ours.grid} --dry-run")
    print(
        f"    mock: efficiency {alone / hosts / ours.seconds:.0%}, grid {ours.grid}, "
        f"{ours.seconds:.2f} s after start-up (model {model.seconds:.2f} s), "
        f"read {ours.report['bytes']['read'] / input_bytes:.2f}x the inputs, "
        f"most bytes_received {ours.received / 1e6:.2f} MB (interface {ours.counted / 1e6:.2f} MB)"
    )
    print_row(f"mock: {work}, {hosts} hosts", ours.seconds, "the ideal", alone / hosts, reach)
    if abs(ours.received - ours.counted) > COUNTER_TOLERANCE * ours.counted:
        raise SystemExit(
            f"bytes_received is over {COUNTER_TOLERANCE:.0%} from the interface's count"
        )


def matmul(bench: Bench, hosts: int, reach: float, rates: str = RATES) -> None:
    a, b = bench.generate(f"A={SIDE}x{SIDE}", f"B={SIDE}x{SIDE}").values()
    job, work = "matmul in.h5:/A in.h5:/B", f"matmul, f64 {SIDE}^3{'' if rates else ', no --rates'}"
    ours = measure(bench, hosts, f"{job} {rates}", product_check(a, b))
    print_rows(bench, work, job, ours, 2 * SIDE**3 / (GFLOPS * 1e9), a.nbytes + b.nbytes, reach)


def matmul_4(bench: Bench) -> None:
    matmul(bench, 4, 0.85)


def matmul_16(bench: Bench) -> None:
    matmul(bench, 16, 0.70)


def matmul_32(bench: Bench) -> None:
    matmul(bench, 32, 0.35)


def no_rates(bench: Bench) -> None:
    matmul(bench, 16, 0.55, rates="")


def outer(bench: Bench) -> None:
    (x,) = bench.generate(f"X={SIDE}x{2 * SIDE}").values()
    job, check = "outer in.h5", product_check(x, x.T)
    alone, ours = (measure(bench, hosts, f"{job} {RATES}", check) for hosts in (1, 16))
    print(f"    mock: outer on one host, {alone.seconds:.2f} s after start-up")
    print_rows(bench, f"outer, f64 {SIDE}x{2 * SIDE}", job, ours, alone.seconds, x.nbytes, 0.60)
