"""Results that add up over several invocations, with their ratios, tables and plots."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from experiments import plots
from experiments.bench.comparison import ENCODERS, OURS, PEERS
from experiments.outputs import prepare_folder, write_csv
from experiments.result_tables import Table, write_text
from hierarchy import InputError

# Each column, with its heading in Markdown.
BENCH = {
    "system": "System",
    "cores": "Cores",
    "test_documents": "Test documents",
    "micro_hf1": "Micro hF1",
    "macro_hf1": "Macro hF1",
    "fit_seconds": "Fit, s",
    "predict_seconds": "Predict, s",
    "documents_per_second": "Documents/s",
    "latency_ms": "One document, ms",
    "peak_mb": "Peak, MB",
    "model_mb": "Model, MB",
    "failure": "Failure",
}
RATIOS = {
    "ours": "Ours",
    "peer": "Peer",
    "fit_seconds": "Fit",
    "predict_seconds": "Predict",
    "total_seconds": "Fit and predict",
    "latency_ms": "One document",
    "peak_mb": "Memory",
    "model_mb": "Model size",
    "micro_hf1": "Micro hF1, points",
    "macro_hf1": "Macro hF1, points",
}
GROWTH = {
    "preset": "Preset",
    "nodes": "Nodes",
    "documents": "Documents",
    "step": "Step",
    "seconds": "Seconds",
    "peak_mb": "Peak, MB",
    "failure": "Failure",
}
RATIO_NOTE = "The peer's time or size over ours, so that above 1 we win; and our score less the peer's."
TEXT_COLUMNS = ("data", "system", "preset", "step", "failure")


@dataclass(frozen=True)
class Ledger:
    """A CSV file in which a new row replaces the one with the same `keys`."""

    path: Path
    columns: list[str]
    keys: list[str]

    def checked(self, *other_files: str) -> Self:
        """Refuse, before the work, a folder that could not take the results."""
        prepare_folder(self.path.parent, [self.path.name, *other_files])
        self.read()
        return self

    def read(self) -> list[dict[str, Any]]:
        if not self.path.exists():
            return []
        try:
            types = dict.fromkeys(TEXT_COLUMNS, str)
            frame = pd.read_csv(
                self.path, usecols=self.columns, dtype=types, keep_default_na=False, na_values=""
            )
        except ValueError as error:
            raise InputError(f"{self.path} holds no results of this command; choose another --out") from error
        return frame.to_dict("records")

    def add(self, rows: list[dict[str, Any]]) -> pd.DataFrame:
        frame = pd.DataFrame([*self.read(), *rows], columns=self.columns)
        frame["failure"] = [own if isinstance(own, str) else "" for own in frame["failure"]]
        frame = frame.drop_duplicates(self.keys, keep="last").sort_values(self.keys[:-1], kind="stable")
        write_csv(self.path, frame)
        return frame


def bench_ledger(folder: Path) -> Ledger:
    ledger = Ledger(folder / "bench.csv", ["data", *BENCH], ["data", "system"])
    return ledger.checked("ratios.csv", "bench.md", "bench.png")


def growth_ledger(folder: Path) -> Ledger:
    ledger = Ledger(folder / "growth.csv", list(GROWTH), ["preset", "nodes", "documents", "step"])
    return ledger.checked("growth.md", "growth.png")


def publish_bench(results: pd.DataFrame, folder: Path) -> str:
    """Write the ratios, the plot and the Markdown, and return the last."""
    results = results.assign(total_seconds=results["fit_seconds"] + results["predict_seconds"])
    ratios = pd.DataFrame(_ratios(results), columns=["data", *RATIOS])
    write_csv(folder / "ratios.csv", ratios)
    tables, points = [], {}
    for data, rows in results.groupby("data"):
        tables.append(_markdown(data, rows, BENCH))
        if len(own := ratios[ratios["data"] == data]):
            tables.append(_markdown(f"{data}: ratios", own, RATIOS, RATIO_NOTE))
        if len(scored := rows.dropna(subset="micro_hf1")):
            points[data] = {
                row.system: (row.total_seconds, row.micro_hf1 / 100) for row in scored.itertuples()
            }
    if points:
        plots.save_figure(plots.accuracy_by_time(points), folder / "bench.png")
    write_text(folder / "bench.md", text := "\n\n".join(tables))
    return text


def publish_growth(results: pd.DataFrame, folder: Path) -> str:
    """Write the plot and the Markdown, and return the last."""

    def series(step: str, column: str) -> plots.Series:
        groups = results[results["step"] == step].dropna(subset=column).groupby(["preset", "nodes"])
        return {f"{name}, {nodes:,} nodes": (own["documents"], own[column]) for (name, nodes), own in groups}

    measures = {
        "Seconds to fit": series("fit", "seconds"),
        "Peak MB in the fit": series("fit", "peak_mb"),
        "Seconds to predict a quarter as many": series("predict", "seconds"),
    }
    if all(measures.values()):
        plots.save_figure(plots.growth_curves(measures), folder / "growth.png")
    write_text(folder / "growth.md", text := _markdown("Growth", results, GROWTH))
    return text


def _ratios(results: pd.DataFrame) -> Iterator[dict[str, Any]]:
    finished = results[results["failure"] == ""]
    for (data, _), rows in finished.groupby(["data", "cores"]):
        by_name = {row["system"]: row for row in rows.to_dict("records")}
        for ours, peer in ((ours, peer) for ours in OURS for peer in PEERS):
            if ours in by_name and peer in by_name and (ours in ENCODERS) == (peer in ENCODERS):
                own, other = by_name[ours], by_name[peer]
                yield {"data": data, "ours": ours, "peer": peer} | {
                    name: own[name] - other[name] if name.endswith("hf1") else other[name] / own[name]
                    for name in list(RATIOS)[2:]
                }


def _markdown(title: str, rows: pd.DataFrame, headings: dict[str, str], note: str = "") -> str:
    shown = rows[list(headings)].rename(columns=headings)
    return Table(title, title, shown.to_dict("records"), note).markdown()
