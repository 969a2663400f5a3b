"""The experiment file."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from experiments.files.layout import Layout
from hierarchy import SettingError


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / path.expanduser()


Location = Annotated[Path, AfterValidator(_beside_file)]
# Names become parts of file names, and a colon marks a stack's baselines.
Name = Annotated[str, Field(pattern=r"^[^/\\:.\x00-\x1f][^/\\:\x00-\x1f]*$")]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Folds(Section):
    """`count` is for "stratified" folds; `inner` is the number of a stack's own."""

    kind: Literal["stratified", "fixed", "given"] = "stratified"
    count: int = Field(default=10, ge=2)
    inner: int = Field(default=5, ge=2)


class Data(Section):
    folder: Location | None = None
    train: Location | None = None
    builtin: Literal["20newsgroups"] | None = None
    test: Location | None = None
    taxonomy: Location | None = None
    folds: Location | None = None
    language: str = "en"
    flat: bool = False
    layout: Layout = Layout()

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.folder, self.train, self.test, self.taxonomy, self.folds) if path]

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.folder, self.train, self.builtin].count(None) != 2:
            raise ValueError("give exactly one of folder, train and builtin")
        if self.test and not self.train:
            raise ValueError("test goes with train, not with folder or builtin")
        return self


class Imported(Section):
    """`files` is a folder of score files, in whose path {data} and {fold} are filled in."""

    files: Location
    deferred: bool = False
    calibration: Literal["isotonic", "temperature"] = "isotonic"


class System(Section):
    """The keys that are not named here are the estimator's. One with a `learner` is a single classifier."""

    model_config = ConfigDict(extra="allow")

    imported: dict[str, Imported] = {}
    thresholds: list[Share] = []

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def is_stack(self) -> bool:
        return "learner" not in self.parameters

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        owners = {
            "taxonomy": "[data]",
            "language": "[data]",
            "cv": "inner in [folds]",
            "random_state": "seed",
            "n_jobs": "--n-jobs",
        }
        if taken := [key for key in owners if key in self.parameters]:
            raise ValueError(f"{taken[0]} is the same for all systems: set it by {owners[taken[0]]}")
        if idle := sorted({"max_error", "held_out", "keep_texts"} & set(self.parameters)):
            raise ValueError(f"{idle[0]} has no effect in an experiment; remove it")
        if self.thresholds and (idle := sorted({"threshold", "postprocess"} & set(self.parameters))):
            raise ValueError(f"thresholds cannot go with {idle[0]}")
        if "deferred" in self.parameters and any(own.deferred for own in self.imported.values()):
            raise ValueError("the list deferred would overrule the imported models: mark each model instead")
        if self.is_stack and self.thresholds:
            raise ValueError("thresholds is for a single classifier, which has a learner")
        if not self.is_stack and self.imported:
            raise ValueError("imported is for a stack, which has no learner")
        return self


class Experiment(Section):
    title: str = "Experiment"
    seed: int = Field(default=0, ge=0, lt=2**31)
    folds: Folds = Folds()
    data: dict[Name, Data] = Field(min_length=1)
    systems: dict[Name, System] = Field(min_length=1)

    @field_validator("systems", mode="before")
    @classmethod
    def _inherit(cls, systems: Any) -> Any:
        """`like` names an earlier system, whose keys hold unless they are given again."""
        if not (isinstance(systems, dict) and all(isinstance(own, dict) for own in systems.values())):
            raise ValueError("give one table for each system, such as [systems.ours]")
        full: dict[str, dict[str, Any]] = {}
        for name, table in systems.items():
            own = dict(table)
            if (like := own.pop("like", None)) not in (None, *full):
                raise ValueError(f"{name}.like must name an earlier system, not {like!r}")
            full[name] = full.get(like, {}) | own
        return full

    @model_validator(mode="after")
    def _folds_fit(self) -> Self:
        kind = self.folds.kind
        if kind != "stratified" and "count" in self.folds.model_fields_set:
            raise ValueError(f"folds.count has no meaning for {kind} folds")
        for name, data in self.data.items():
            if (kind == "given") != bool(data.folds):
                raise ValueError(f'data.{name}.folds and folds.kind = "given" go together')
            if kind == "fixed" and data.train and not data.test:
                raise ValueError(f"a fixed split needs data.{name}.test")
        return self


def parse_experiment(table: dict[str, Any], path: Path) -> Experiment:
    """`path` is the table's file, from whose folder relative paths start."""
    try:
        return Experiment.model_validate(table, context=path.parent)
    except ValidationError as error:
        raise SettingError(f"{path}: {'; '.join(map(_problem, error.errors()))}") from None


def _problem(error: Any) -> str:
    place, message = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        sections = (Experiment, Folds, Data, Imported)
        known = [*vars(Layout()), *(key for section in sections for key in section.model_fields)]
        close = get_close_matches(key := error["loc"][-1], set(known) - {key}, 1)
        return f"unknown key {place}" + (f" (did you mean {close[0]}?)" if close else "")
    if error["type"] == "string_pattern_mismatch":
        return f"the name {error['input']!r} cannot start with a dot, or hold / \\ or :"
    return f"{place}: {message}" if place else message
