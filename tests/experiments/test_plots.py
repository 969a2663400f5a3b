import numpy as np
import pytest
from matplotlib.image import imread

from experiments import plots
from hierarchy.ranking_metrics import calibration_error

# As a formula this is a syntax error.
NAME = r"from $\nonsense{ to $10"


def test_errors_are_summed_over_wrong_models():
    figure = plots.errors_by_wrong_models([0, 0, 1, 3, 3, 3], [0, 1, 1, 1, 1, 0], 4)
    assert figure.axes[0].lines[0].get_ydata().tolist() == [0.25, 0.5, 0.5, 1, 1]


def test_the_most_important_feature_is_on_top():
    axes = plots.meta_feature_importances({"a": 0.3, "b": 0.6, "c": 0.1}).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["c", "a", "b"]
    assert [bar.get_width() for bar in axes.patches] == [0.1, 0.3, 0.6]


def test_nodes_of_like_size_are_averaged_and_empty_ones_shown():
    axes = plots.node_scores_by_size([0, 4, 6, 100], {"F1": [0, 0.2, 0.4, 1]}).axes[0]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[0, 0], [5, 0.3], [100, 1]])
    assert axes.get_xlim()[0] <= 0


def test_the_reliability_diagram_shows_the_calibration_error():
    rng = np.random.default_rng(0)
    confidence = rng.integers(4, 21, 500) / 20
    right = rng.random(500) < confidence**2
    axes = plots.reliability_diagram(confidence, right).axes[0]
    stated, seen = axes.lines[0].get_data()
    shown = np.abs(stated - seen) @ [bar.get_height() for bar in axes.patches]
    assert shown == pytest.approx(calibration_error(confidence, right))


def test_equally_sure_answers_are_answered_together():
    figure = plots.error_by_share_answered({"a": ([0.9, 0.5, 0.5, 0.1], [0, 0, 1, 1])}, 0.05, 0.25)
    curve, bound, cut = figure.axes[0].lines
    np.testing.assert_allclose(curve.get_xydata(), [[0.25, 0], [0.75, 1 / 3], [1, 0.5]])
    assert (bound.get_ydata()[0], cut.get_xdata()[0]) == (0.05, 0.25)


def test_a_system_looks_the_same_in_every_panel():
    first, second = plots.accuracy_by_time({"x": {"a": (1, 0.5), "b": (9, 0.7)}, "y": {"b": (3, 0.6)}}).axes
    assert [line.get_color() for line in first.lines + second.lines] == ["C0", "C1", "C1"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plots.meta_feature_importances({NAME: 1.0}),
        lambda: plots.node_scores_by_size([1, 2], {NAME: [0, 1]}),
        lambda: plots.error_by_share_answered({NAME: ([0.2, 0.9], [1, 0])}),
        lambda: plots.routing_curves({"F1": {NAME: ([0, 1], [0.5, 0.6])}}, ([0, 1], [1, 2]), 0.3),
        lambda: plots.accuracy_by_time({"data": {NAME: (1, 0.5)}}),
        lambda: plots.growth_curves({"Seconds": {NAME: ([10, 100], [1, 9])}}),
    ],
)
def test_names_are_drawn_as_written(draw, tmp_path):
    figure = draw()
    plots.save_figure(figure, tmp_path / "plot.png")
    assert imread(tmp_path / "plot.png").std() > 0
    assert figure.findobj(lambda artist: hasattr(artist, "get_text") and artist.get_text() == NAME)
    assert figure.canvas.manager is None
