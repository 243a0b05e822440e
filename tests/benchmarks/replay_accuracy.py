"""How well the replay matches real runs.

    python tests/benchmarks/replay_accuracy.py [SCENARIO_LOGS]

Without an argument: the error of replaying each public log unchanged. With the folder that
`savings_scenarios.py` wrote: each fix's predicted saving against the measured one.
"""

import statistics
import sys
from pathlib import Path

import sparksleuth

PUBLIC = Path(__file__).resolve().parents[3] / "shared" / "corpus" / "public"


def unchanged():
    errors = []
    for path in sorted(PUBLIC.iterdir()):
        if path.name == "expected" or path.suffix in (".md", ".txt"):
            continue
        replay = sparksleuth.analyze(sparksleuth.load(path)).facts.forecaster.replay
        if replay.model_error_pct is not None:
            active_pct = 100 * abs(replay.replayed_active_ms / max(1, replay.active_ms) - 1)
            errors.append((replay.model_error_pct, active_pct))
            print(f"{path.name}: {replay.model_error_pct:.1f}%, {active_pct:.1f}% of stage time")
    for name, pcts in zip(("run", "stage"), zip(*errors, strict=True), strict=True):
        print(
            f"{name} time: {sum(pct <= 5 for pct in pcts)} of {len(pcts)} within 5%, "
            f"median {statistics.median(pcts):.1f}%, worst {max(pcts):.1f}%"
        )


def fixes(folder):
    from savings_scenarios import PLANTED

    for name, finding_type in PLANTED.items():
        paths = [folder / f"{name}{suffix}.zstd" for suffix in ("", "-fixed")]
        if not all(path.exists() for path in paths):
            continue
        before, after = map(sparksleuth.load, paths)
        analysis = sparksleuth.analyze(before)
        ids = [finding.id for finding in analysis.findings if finding.type == finding_type]
        prediction, run_ms = analysis.what_if(ids), before.duration_ms
        predicted_ms, measured_ms = run_ms - prediction.predicted_ms, run_ms - after.duration_ms
        print(
            f"{name} ({len(ids)} {finding_type}): run {run_ms} ms, predicted {predicted_ms} "
            f"({run_ms - prediction.longest_ms} to {run_ms - prediction.shortest_ms}), "
            f"measured {measured_ms}, error {predicted_ms / measured_ms - 1:+.0%}"
        )


if __name__ == "__main__":
    fixes(Path(sys.argv[1])) if sys.argv[1:] else unchanged()
