"""Reads the fresh random sample on which an error rate is tested."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from experiments.documents import ALONE, Inputs, LabelledDocuments, Layout, read_labelled, taxonomy_of_paths
from hierarchy import InputError, Taxonomy


def read_calibration(
    path: Path, layout: Layout, training: LabelledDocuments, taxonomy: Taxonomy | None
) -> tuple[tuple[Inputs, list[list[str]]], Taxonomy | None]:
    """The sample as `fit` takes it, and the taxonomy to fit with. `taxonomy` is the user's, if any."""
    known = training.taxonomy or Taxonomy.flat(label for labels in training.labels for label in labels)
    sample = read_labelled(
        [path],
        replace(layout, weight_column=None),
        known,
        keep_unknown_labels=taxonomy is None,
        keep_empty_texts=True,
        n_features=training.inputs.shape[1] if isinstance(training.inputs, sparse.csr_array) else None,
    )
    if sample.n_uncorrected:
        raise InputError(
            f"{path} has {sample.n_uncorrected:,} rows with nothing under 'corrected', so the rest are no "
            "random sample; fill in every row, or give the sheet as a training file"
        )
    rows = _independent_rows(sample, training)
    inputs = [sample.inputs[row] for row in rows] if isinstance(sample.inputs, list) else sample.inputs[rows]
    fit_with = training.taxonomy
    if fit_with and sample.unknown_labels:
        # It was read off the training paths, and must hold the sample's too, as it would held-out ones.
        fit_with = taxonomy_of_paths({*fit_with.nodes, *sample.unknown_labels}, layout.path_separator or "/")
    return (inputs, [sample.labels[row] for row in rows]), fit_with


def _independent_rows(sample: LabelledDocuments, training: LabelledDocuments) -> np.ndarray:
    """The first document of each group that training has not seen, as the binomial test assumes."""
    if sample.groups is None:
        return np.arange(len(sample))
    seen = {group for group in training.groups or () if not group.startswith(ALONE)}
    firsts = np.sort(np.unique(sample.groups, return_index=True)[1])
    rows = [row for row in firsts if sample.groups[row] not in seen]
    if not rows:
        raise InputError("every group of the calibration file is also in the training files; use new groups")
    return np.array(rows)
