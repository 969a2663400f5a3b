"""The estimator's parameters as flags."""

from pathlib import Path
from typing import Annotated, Any

from experiments.commands.options import (
    MODEL,
    REVIEW,
    JobsOption,
    LanguageOption,
    PresetOption,
    RoutingOption,
    SeedOption,
    model_settings,
    option,
    option_group,
)

ParamsOption = Annotated[
    Path | None, option(MODEL, "FILE", "A TOML file of parameters, as tune writes. Flags override it.")
]
FROM_LABELS = "as the labels show"


def _model_flags(
    preset: PresetOption = None,
    language: LanguageOption = None,
    routing: RoutingOption = None,
    max_routed_share: Annotated[
        float | None,
        option(MODEL, "SHARE", "The most, from 0 to 1, that may go to the specialist.", default="1"),
    ] = None,
    defer: Annotated[
        list[str] | None,
        option(
            MODEL,
            "NAME",
            "A base model, as evaluate names it, to run only on routed documents; or `none`. Repeatable.",
            default="the preset's",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        option(
            MODEL, "NAME", "The neural presets' Hugging Face encoder, or its folder.", default="by language"
        ),
    ] = None,
    max_tokens: Annotated[
        int | None, option(MODEL, "N", "Where the encoder cuts texts.", default="192")
    ] = None,
    multi_label: Annotated[
        bool | None,
        option(
            MODEL,
            None,
            "Whether an answer may have several labels.",
            "--multi-label/--single-label",
            default=FROM_LABELS,
        ),
    ] = None,
    inner_nodes: Annotated[
        bool | None,
        option(
            MODEL,
            None,
            "Whether an answer may stop above the leaves.",
            "--inner-nodes/--leaves-only",
            default=FROM_LABELS,
        ),
    ] = None,
    max_labels: Annotated[int | None, option(MODEL, "N", "The most labels in an answer.")] = None,
    favour: Annotated[
        str | None,
        option(
            MODEL,
            "GOAL",
            "The score that answers aim at: `micro` or `macro` F1, a `balance` of both, or `exact` match.",
            default="balance",
        ),
    ] = None,
    shortlist: Annotated[
        int | None, option(MODEL, "N", "The candidate nodes to weigh for each document.", default="by task")
    ] = None,
    folds: Annotated[
        int | None, option(MODEL, "N", "Cross-validation folds.", default="5; 3 for fast and full", min=2)
    ] = None,
    seed: SeedOption = None,
    n_jobs: JobsOption = None,
) -> dict[str, Any]:
    return model_settings(
        preset=preset,
        language=language,
        routing=routing,
        max_routed_share=max_routed_share,
        deferred=[name for name in defer if name != "none"] if defer else None,
        encoder=encoder,
        max_tokens=max_tokens,
        multi_label=multi_label,
        inner_nodes=inner_nodes,
        max_labels=max_labels,
        favour=favour,
        shortlist=shortlist,
        cv=folds,
        seed=seed,
        n_jobs=n_jobs,
    )


def _review_flags(
    max_error: Annotated[
        float | None,
        option(
            REVIEW,
            "RATE",
            "How often answers without the review flag may be wrong, such as 0.05.",
            default="no bound",
        ),
    ] = None,
    held_out: Annotated[
        float | None,
        option(REVIEW, "SHARE", "The documents set aside to prove --max-error.", default="up to 0.2"),
    ] = None,
    right_f1: Annotated[
        float | None, option(REVIEW, "F1", "The hierarchical F1 at which an answer is right.", default="1")
    ] = None,
    keep_texts: Annotated[
        bool | None,
        option(REVIEW, None, "Store the training texts, for explanations.", "--keep-texts/--no-keep-texts"),
    ] = None,
) -> dict[str, Any]:
    return model_settings(max_error=max_error, held_out=held_out, right_f1=right_f1, keep_texts=keep_texts)


with_model_flags = option_group("model_flags", _model_flags)
with_review_flags = option_group("review_flags", _review_flags)


def parameter_table(params: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    """The parameters file's table, overridden by the flags that were given. It holds in any folder."""
    from experiments.parameters import read_toml
    from experiments.stages import NONE

    table = read_toml(params) if params else {}
    if params and isinstance(table.get("taxonomy"), str):
        table["taxonomy"] = str((params.parent / table["taxonomy"]).resolve())
    if "preset" in flags:
        # The estimator would ignore a preset beside a list of base models.
        table.pop("base_models", None)
    return table | {name: NONE if value is None else value for name, value in flags.items()}


def parameter_inputs(params: Path | None) -> list[Path]:
    """The parameters file and the taxonomy that it names, which no output may replace."""
    if params is None:
        return []
    taxonomy = parameter_table(params, {}).get("taxonomy")
    return [params, Path(taxonomy)] if isinstance(taxonomy, str) else [params]


def estimator_arguments(params: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    """The arguments that `parameter_table` stands for."""
    if params is None:
        return flags
    from experiments.parameters import estimator_parameters
    from hierarchy import HardstackError

    # Merged first, since the file's changes to a preset's models start from the preset and the encoder.
    table = parameter_table(params, flags)
    try:
        return estimator_parameters(table, params.parent)
    except HardstackError as error:
        raise type(error)(f"{params}: {error}") from error
