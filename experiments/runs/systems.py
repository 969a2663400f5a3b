"""From a system's table to a checked estimator, and a digest of all that its results depend on."""

from dataclasses import astuple, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

from base_models import HierarchicalClassifier
from ensemble import ImportedScores, RoutedStackingClassifier
from ensemble.digests import ROOT, digest, scoring_code_digest
from ensemble.member_scores import encoder_mark
from ensemble.recipe import resolve_recipe
from experiments.parameters import estimator_parameters
from experiments.runs.config import Experiment, System
from experiments.runs.datasets import DataSet
from experiments.runs.splits import Split
from experiments.stages import StageBuilder
from hierarchy import HardstackError, InputError

LIBRARIES = ("hardstack", "lightgbm", "numba", "numpy", "scikit-learn", "scipy", "torch", "transformers")
# Beside the code that scores base models, this decides what a trial holds.
TRIAL_CODE = (
    "detector/*.py",
    "ensemble/*.py",
    *(f"experiments/runs/{name}.py" for name in ("baselines", "singles", "stacks", "trial")),
)


@dataclass(frozen=True, eq=False)
class Contender:
    """A system, set up for one data set. `fingerprint` covers both, and the code that runs them."""

    name: str
    system: System
    model: Any
    fingerprint: str

    def imported(self, split: Split) -> dict[str, ImportedScores]:
        def filled(path: Path) -> str:
            return str(path).replace("{fold}", str(split.fold)).replace("{data}", split.data.name)

        return {
            name: ImportedScores(filled(own.files), own.deferred, own.calibration)
            for name, own in self.system.imported.items()
        }

    def key(self, split: Split) -> str:
        """Names the trial on this split."""
        imported = {
            name: (own.deferred, own.calibration, [digest(_content(path)) for path in own.paths()])
            for name, own in self.imported(split).items()
        }
        return digest(self.fingerprint, split.rows, split.train.folds, imported)


def contenders(experiment: Experiment, data: DataSet, folder: Path, n_jobs: int | None) -> list[Contender]:
    """`folder` is where users' own modules are sought."""
    content = (vars(data.documents), data.language, astuple(data.taxonomy))
    shared = digest(_code_digest(), content, experiment.seed)
    built = []
    for name, system in experiment.systems.items():
        try:
            if system.is_stack:
                model, settings = _stack(system, data, folder, experiment.seed, n_jobs)
            else:
                model, settings = _single(system, data, folder)
        except HardstackError as error:
            raise type(error)(f"systems.{name}: {error}") from error
        built.append(Contender(name, system, model, digest(shared, settings)))
    return built


@cache
def versions() -> dict[str, str]:
    installed = {own.name: own.version for name in LIBRARIES for own in metadata.distributions(name=name)}
    return {"python": python_version()} | installed


def _stack(system: System, data: DataSet, folder: Path, seed: int, n_jobs: int | None) -> tuple[Any, Any]:
    parameters = estimator_parameters(system.parameters | {"language": data.language}, folder)
    model = RoutedStackingClassifier(data.taxonomy, random_state=seed, n_jobs=n_jobs, **parameters)
    # Imported models join only on a fold, and may be the only ones.
    own = {"base_models": model.base_models or None} if system.imported else {}
    recipe = resolve_recipe(model.get_params(deep=False) | own, data.documents.has_text)
    readers = recipe.members.values() if data.documents.has_text else ()
    return model, (sorted(parameters.items()), [encoder_mark(own, recipe.encoder) for own in readers])


def _single(system: System, data: DataSet, folder: Path) -> tuple[Any, Any]:
    builder = StageBuilder(folder)
    learner = system.parameters["learner"]
    table = system.parameters | {"learner": {"use": learner} if isinstance(learner, str) else learner}
    model = builder.call(HierarchicalClassifier, table, "")
    model.check_settings()
    settings = (sorted(model.get_params(deep=False).items()), system.thresholds)
    return model.set_params(taxonomy=data.taxonomy), settings


@cache
def _code_digest() -> str:
    files = sorted(file for pattern in TRIAL_CODE for file in ROOT.glob(pattern))
    return digest(scoring_code_digest(), [file.read_bytes() for file in files], versions())


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read the imported scores {path}: {error.strerror}; --export-folds gives their folds"
        ) from error
