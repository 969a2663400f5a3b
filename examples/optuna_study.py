"""Search a space of your own with Optuna. The bank folder spares each trial the fits of earlier ones."""

from tempfile import TemporaryDirectory

import numpy as np
import optuna
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from tickets import TAXONOMY, tickets

from base_models import LinearSVMClassifier
from ensemble import RoutedStackingClassifier, fit_bank, score_models
from hierarchy import hierarchical_scores

texts, labels = tickets(400)


def build(trial: optuna.trial.BaseTrial) -> RoutedStackingClassifier:
    # Few values for a base model, since each new one costs a fit; any number for the stages above.
    svm = LinearSVMClassifier(C=trial.suggest_categorical("svm_C", [0.1, 1.0]))
    stacker = LogisticRegression(C=trial.suggest_float("stacker_C", 0.1, 10, log=True))
    members = [("svm", svm), ("bayes", MultinomialNB())]
    return RoutedStackingClassifier(TAXONOMY, base_models=members, stacker=stacker, routing="off")


def objective(trial: optuna.Trial) -> float:
    model = build(trial)
    banks = score_models(model, texts[:300], labels[:300], folder=folder)
    _, out_of_fold = fit_bank(model, banks)
    print(f"Trial {trial.number} fitted: {', '.join(banks.fitted) or 'no base model'}")
    return hierarchical_scores(banks.train.labels, out_of_fold.verdict.answers, TAXONOMY).micro_f1


with TemporaryDirectory() as folder:
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=5)

best = build(study.best_trial).fit(texts[:300], labels[:300])
print(f"Accuracy: {np.mean(best.predict(texts[300:]) == labels[300:]):.2f}")
