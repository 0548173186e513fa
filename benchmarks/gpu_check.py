"""Check the project on one GPU, and write a page of results. `make gpu-check` runs this. It downloads nothing.

It runs the tests that set a GPU against the CPU, also with quantized and offloaded weights, each job under `accelerate
launch`, and the speed benchmark without and with `--torch_compile`. A part that outlasts its share of the time is
stopped, and the page says so.
"""

import argparse
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
JOBS = {
    "run_audit.py": "--knowledge statements=sample --max_facts 20",
    "run_tasks.py": "--tasks sample --do_train --max_steps 8",
    "run_probe.py": "--data sample --max_attributes 4 --solver device",
    "run_mend.py": "--data sample --knowledge triples=sample --tasks sample --max_attributes 2 --max_steps 8",
    "run_mend.py --method beliefs": "--knowledge statements=sample --max_facts 4 --max_steps 2 --controls none",
    "run_comve.py": "--data sample --max_steps 8",
    "run_mcscript.py": "--data sample --knowledge triples=sample --max_steps 8",
}
# When each stage must have ended, as a share of the whole time. What one stage leaves over goes to the next.
CHECKS_END, BENCHMARK_END = 0.35, 0.7
PACKAGES = ("commonsense-lab", "torch", "transformers", "accelerate")
_PREPARE = """
import pathlib, sys, torch
if not torch.accelerator.is_available() and sys.argv[2] == "False":
    sys.exit("torch sees no GPU. Install a build of torch that suits your driver, or try --rehearse.")
sys.path.append("tests")
import helpers
helpers.save_tiny_encoder("bert", pathlib.Path(sys.argv[1]))
helpers.save_tiny_causal_model("llama", sys.argv[1], sys.argv[1] + "-causal")
other = "Apple's MPS" if torch.backends.mps.is_available() else "a CPU"
print(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}" if torch.cuda.is_available() else other)
"""


@dataclass(frozen=True)
class Part:
    name: str
    failure: str | None
    seconds: float
    printed: str
    errors: str


def run(name: str, arguments: list, deadline: float, **environment: str) -> Part:
    began, command = time.monotonic(), [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, start_new_session=True, **pipes) as process:
        try:
            printed, errors = process.communicate(timeout=max(0, deadline - began))
            failure = "failed" if process.returncode else None
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, signal.SIGKILL)  # with its workers, which would disturb the next part's timing
            if isinstance(stop, KeyboardInterrupt):
                raise
            (printed, errors), failure = process.communicate(), "ran out of time"
    print(f"{name}: {failure or 'passed'}", flush=True)
    return Part(name, failure, time.monotonic() - began, printed, errors)


def launch(job: str, scratch: Path, deadline: float) -> Part:
    config, output = ROOT / "commonsense_lab/configs/accelerate/one-gpu.yaml", scratch / job
    script, *method = job.split()
    model = scratch / ("model-causal" if script == "run_audit.py" or method else "model")
    flags = [*method, *JOBS[job].split(), "--model_name_or_path", model, "--output_dir", output]
    part = run(job, ["-m", "accelerate.commands.launch", "--config_file", config, script, *flags], deadline)
    if part.failure:
        return part
    device = json.loads((output / "results.json").read_text())["device"]
    return Part(f"{job}, on {device}", None, part.seconds, part.printed, part.errors)


def page(device: str, checks: list[Part], benchmarks: list[Part], rehearsal: bool) -> str:
    parts, versions = [*checks, *benchmarks], ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    lines = [
        "# A rehearsal of the GPU check, whose figures mean nothing" if rehearsal else "# GPU check",
        f"On {device}, with {os.cpu_count()} CPU cores, Python {platform.python_version()}, {versions}.",
        "| Part | Result | Seconds |\n|---|---|---|\n"
        + "\n".join(f"| {part.name} | {part.failure or 'passed'} | {part.seconds:.0f} |" for part in parts),
        "The tests end with: " + checks[0].printed.strip().rpartition("\n")[2],
        *(line for line in checks[0].printed.splitlines() if line.startswith("SKIPPED")),
        "docs/speed.md has the method, and the figures of an H100.",
    ]
    for part in benchmarks:
        lines += [f"## {part.name}", part.printed.strip() or "It gave no figures."]
    for part in parts:
        if part.failure:
            lines += [f"## {part.name} {part.failure}", f"````\n{part.printed[-6000:]}\n{part.errors[-3000:]}\n````"]
    return "\n\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", type=Path, default=ROOT / "runs/gpu-check.md")
    parser.add_argument("--minutes", type=float, default=9.5, help="For all parts together.")
    parser.add_argument("--rehearse", action="store_true", help="Run it with tiny models, and without a GPU.")
    given = parser.parse_args()
    began, seconds = time.monotonic(), 60 * given.minutes
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ.update(HF_HUB_OFFLINE="1", COMMONSENSE_CACHE=str(scratch / "cache"))
        preparing = ["-c", _PREPARE, scratch / "model", given.rehearse]
        prepared = run("Finding the device", preparing, began + 600)
        if prepared.failure:
            sys.exit(prepared.errors.strip())
        # These are not timed, so they run side by side.
        deadline, cores = began + CHECKS_END * seconds, os.cpu_count() or 1
        tests = ["-m", "pytest", "tests/training/test_on_a_gpu.py", "--numprocesses", min(cores // 2, 6)]
        tests += ["--tb=short", "--show-capture=no", "--disable-warnings", "-rsf"]  # The page keeps only the end.
        with ThreadPoolExecutor(max(cores // 2, 2)) as pool:
            started = [pool.submit(run, "The tests", tests, deadline, COMMONSENSE_TEST_GPU="1")]
            started += [pool.submit(launch, script, scratch, deadline) for script in JOBS]
        checks = [each.result() for each in started]
    sizes = ["--tiny", "--updates", 3, "--scored", 8] if given.rehearse else ["--generated"]
    speed = ["benchmarks/speed.py", *sizes, "--only", "comve", "mcscript"]
    benchmarks = []
    if "MPS" not in prepared.printed:  # the stock script is tuned for CUDA
        benchmarks.append(run("Speed", [*speed, "score", "decoder"], began + BENCHMARK_END * seconds))
        benchmarks.append(run("Speed with --torch_compile", [*speed, "--compile"], began + seconds))
    given.output.parent.mkdir(parents=True, exist_ok=True)
    given.output.write_text(page(prepared.printed.strip(), checks, benchmarks, given.rehearse))
    print(f"The results are in {given.output}.")
    sys.exit(any(part.failure for part in (*checks, *benchmarks)))


if __name__ == "__main__":
    main()
