"""A run's values of its pipeline's `runDimensions`, by which chaining triggers match runs."""

from typing import Any

from factory.definitions.base import member
from factory.definitions.checks.mentions import expressions_in
from factory.definitions.secrets import MASK, mask
from factory.expressions import ExpressionError, Scope, evaluate, references, to_text
from runs.models import PipelineRun
from runs.scopes import pipeline_values, trigger_values

LONGEST = 1000
WHY_NONE = f"Its expression failed, or gave nothing, a secret or over {LONGEST:,} characters."


def of(run: PipelineRun) -> dict[str, str | None] | None:
    """One without a value does not stop the run. A trigger that needs it says so."""
    declared = run.pipeline.dimensions
    return {name: value_of(run, given) for name, given in declared.items()} or None


def value_of(run: PipelineRun, given: Any) -> str | None:
    scope = Scope(pipeline=pipeline_values(run), trigger=trigger_values(run))
    try:
        text = to_text(evaluate(given, scope))
        read = [each for _, one in expressions_in(given) for each in references(one)]
    except ExpressionError:
        return None
    # It is shown, and becomes another pipeline's parameter.
    shown = [member(run.parameters, name) for kind, name in read if kind == "parameters"]
    is_secret = MASK in str(shown) or mask(text, known=run.secrets, data=True) != text
    return None if is_secret or not 0 < len(text) <= LONGEST else text
