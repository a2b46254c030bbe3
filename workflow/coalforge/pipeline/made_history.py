"""`demography: {from: history.yaml}`: the history that another experiment fits, before it exists."""

from pathlib import Path

from coalforge.core.errors import InputError, located
from coalforge.demography.settings import DemographyPrediction
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.fit_history import FitHistory
from coalforge.tasks.sweeps import history


def fit_of(plan: Plan, config: Path) -> FitHistory:
    other = plan.other(config)
    if other.experiment.task_name != "demography":
        raise InputError(f"{config} fits no history. Name a config of the demography task")
    with located(config):
        fit = other.get(FitHistory)
    if other.experiment.simulator["class_name"] != "SizeHistory":
        history.require_isolated(other.experiment.simulator, plan.experiment.simulator.sampling)
    return fit


def made_history(plan: Plan, config: Path) -> Path:
    """The place in the store of its demes file, which must be on the true scale."""
    fit, prediction = fit_of(plan, config), plan.other(config).experiment.prediction
    if isinstance(prediction, DemographyPrediction) and prediction.callable_bases == "unknown":
        raise InputError(f"the history of {config} is relative, and rates need a true scale. Fit it with `accessible`")
    return fit.result / "fitted.yaml"
