"""Pool a data folder's documents and split them again at random, in the same sizes.

Usage: python random_split.py DATA_FOLDER OUT_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

source, target = Path(sys.argv[1]), Path(sys.argv[2])
train, test = (
    pd.read_json(source / f"{part}.jsonl.gz", lines=True, dtype=False) for part in ("train", "test")
)
pooled = pd.concat([train, test]).sample(frac=1, random_state=0)
target.mkdir(exist_ok=True)
pooled[: len(train)].to_json(target / "train.jsonl", orient="records", lines=True)
pooled[len(train) :].to_json(target / "test.jsonl", orient="records", lines=True)
