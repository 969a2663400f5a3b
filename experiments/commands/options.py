"""The options that commands share. Importing this loads nothing heavy, since `--help` does.

The model's options default to None, which `model_settings` leaves to the estimator or a parameters file.
"""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ensemble import RoutedStackingClassifier
    from experiments.documents import LabelledDocuments, Layout
    from hierarchy import Taxonomy

Command = Callable[..., None]

FILES, MODEL, REVIEW, RUNNING = "Input files", "Model", "Review", "Running"


def option(
    panel: str, metavar: str | None, text: str, *names: str, default: str | bool = False, **limits: Any
) -> Any:
    """An option in a panel of the help, which shows `default` as its default."""
    return typer.Option(
        *names, metavar=metavar, help=text, show_default=default, rich_help_panel=panel, **limits
    )


TaxonomyOption = Annotated[
    Path | None,
    option(
        FILES,
        "FILE",
        "A table with the columns `node`, `parent` and, optionally, `name` and `description`.",
        default="flat labels",
    ),
]
LabelMapOption = Annotated[
    Path | None, option(FILES, "FILE", "A table of `old` and `new` codes, for a new edition of the taxonomy.")
]
PresetOption = Annotated[
    str | None,
    option(
        MODEL,
        "NAME",
        "The base models: `lexical`; `fast`, with fewer; `neural`, which adds a transformer; or `full`, "
        "which also fine-tunes it. The last two need the extra `neural`.",
        default="lexical",
    ),
]
LanguageOption = Annotated[
    str | None,
    option(MODEL, "CODE", "The texts' language in two letters, such as `pt`, or `none`.", default="en"),
]
RoutingOption = Annotated[
    str | None,
    option(
        MODEL,
        "MODE",
        "When difficult documents go to the specialist: `validated`, if that helps in cross-validation; "
        "`published`, by the paper's recipe; or `off`.",
        default="validated",
    ),
]
SeedOption = Annotated[
    int | None, option(RUNNING, "N", "The same seed gives the same answers.", default="0", min=0)
]
JobsOption = Annotated[int | None, option(RUNNING, "N", "The number of threads.", default="all cores")]
TrustOption = Annotated[
    list[str] | None,
    option(RUNNING, "TYPE", "Load a model that holds this type, as named in the refusal. Repeatable."),
]
SchedulerOption = Annotated[
    str | None,
    option(RUNNING, "ADDRESS", "Fit on the cluster of this Dask scheduler. Needs the extra `dask`."),
]
NewMaxErrorOption = Annotated[
    float | None,
    option(REVIEW, "RATE", "How often unflagged answers may be wrong, such as 0.05.", default="as trained"),
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by train.")]
TrainingFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE",
        help="Tables with the columns `text`, `labels` and, optionally, `id`, as .csv, .tsv, .xlsx, .jsonl "
        "or .parquet; or folders with a subfolder for each class. "
        "A later file's row replaces one with its id.",
    ),
]


def model_settings(**flags: Any) -> dict[str, Any]:
    """The estimator's arguments among `flags` that were given; `seed` becomes `random_state`."""
    settings = {name: value for name, value in flags.items() if value is not None}
    if "seed" in settings:
        settings["random_state"] = settings.pop("seed")
    if settings.get("language", "").lower() == "none":
        settings["language"] = None
    return settings


def read_taxonomy(path: Path | None, layout: "Layout") -> "Taxonomy | None":
    from hierarchy import taxonomy_file

    return None if path is None else taxonomy_file.read_taxonomy(path, encoding=layout.encoding)


def load_model(
    path: Path, trust: list[str] | None, n_jobs: int | None, max_error: float | None
) -> "RoutedStackingClassifier":
    from ensemble import RoutedStackingClassifier
    from hierarchy.progress import show_progress

    with show_progress("Loading the model"):
        model = RoutedStackingClassifier.load(path, trust or ())
    # The number of threads suited the machine that trained the model, which need not be this one.
    return model.set_params(n_jobs=n_jobs, **model_settings(max_error=max_error))


def read_test_file(path: Path, layout: "Layout", model: "RoutedStackingClassifier") -> "LabelledDocuments":
    """Unknown labels and empty texts stay, and count as errors. Notes say what was read."""
    from experiments.documents import read_labelled
    from experiments.notes import listed, note, reading_notes

    documents = read_labelled(
        [path],
        layout,
        model.taxonomy_,
        keep_unknown_labels=True,
        keep_empty_texts=True,
        n_features=getattr(model, "n_features_in_", None),
    )
    note(*reading_notes(documents))
    if documents.unknown_labels:
        note(f"Labels that the model lacks count as errors: {listed(documents.unknown_labels)}.")
    return documents


def option_group(name: str, build: Callable[..., Any], *only: str) -> Callable[[Command], Command]:
    """Give a command the options of `build`, or `only` some, and pass what it returns as `name`."""
    added = [own for own in signature(build).parameters.values() if not only or own.name in only]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**given: Any) -> None:
            built = build(**{own.name: given.pop(own.name) for own in added})
            command(**given, **{name: built})

        kept = [own for own in signature(command).parameters.values() if own.name != name]
        parameters = [own.replace(kind=Parameter.KEYWORD_ONLY) for own in kept + added]
        # Typer reads a command's options off these two.
        vars(expanded)["__signature__"] = signature(command).replace(parameters=parameters)
        expanded.__annotations__ = {own.name: own.annotation for own in parameters}
        return expanded

    return decorate


def _layout(
    text_column: Annotated[
        list[str] | None,
        option(FILES, "NAME", "The column of texts. Repeat it to join several.", default="text"),
    ] = None,
    label_column: Annotated[
        list[str] | None,
        option(FILES, "NAME", "The column of labels. Repeatable.", default="labels or label"),
    ] = None,
    label_separator: Annotated[str, option(FILES, "TEXT", "Between labels in a cell.", default=True)] = "|",
    level_column: Annotated[
        list[str] | None,
        option(FILES, "NAME", "A column with one level of the label. Repeat it from the top down."),
    ] = None,
    path_separator: Annotated[
        str | None, option(FILES, "TEXT", "Read labels as paths: give / for Science/Physics.")
    ] = None,
    id_column: Annotated[
        str | None,
        option(FILES, "NAME", "The column of ids; '' numbers the rows.", default="id, if there is one"),
    ] = None,
    group_column: Annotated[
        str | None,
        option(FILES, "NAME", "A column, such as the firm, whose groups are never split between folds."),
    ] = None,
    weight_column: Annotated[
        str | None, option(FILES, "NAME", "The column of the documents' weights.")
    ] = None,
    encoding: Annotated[str, option(FILES, "NAME", "The encoding of text files.", default=True)] = "utf-8",
    sheet: Annotated[str | None, option(FILES, "NAME", "The sheet, in workbooks with several.")] = None,
) -> "Layout":
    from experiments.files.layout import Layout

    return Layout(
        text_columns=tuple(text_column or ()),
        label_columns=tuple(label_column or ()),
        level_columns=tuple(level_column or ()),
        path_separator=path_separator,
        label_separator=label_separator,
        id_column=id_column,
        group_column=group_column,
        weight_column=weight_column,
        encoding=encoding,
        sheet=sheet,
    )


_TEXT_FLAGS = ("text_column", "id_column", "label_separator", "encoding", "sheet")
_LABEL_FLAGS = ("label_column", "level_column", "path_separator")

# Each turns a command's parameter `layout: "Layout"` into flags: all, or those that the job has a use for.
with_layout = option_group("layout", _layout)
with_test_layout = option_group("layout", _layout, *_TEXT_FLAGS, *_LABEL_FLAGS)
with_text_layout = option_group("layout", _layout, *_TEXT_FLAGS)
