"""A run's values of its pipeline's `runDimensions`, by which chaining triggers match runs."""

from typing import Any

from factory.definitions.masks import UNSET
from factory.definitions.secrets import MASK, mask
from factory.expressions import ExpressionError, Scope, evaluate, to_text
from runs.models import PipelineRun
from runs.scopes import pipeline_values, trigger_values

LONGEST = 1000
_SECRET = "Its expression reads a secret."


def of(run: PipelineRun) -> dict[str, str | None] | None:
    """One without a value does not stop the run. A trigger that needs it says so."""
    declared = run.pipeline.dimensions
    return {name: value_of(run, given)[0] for name, given in declared.items()} or None


def value_of(run: PipelineRun, given: Any) -> tuple[str | None, str]:
    """Or why there is none. It cannot read a secret, as it is shown and passed on."""
    values, secrets = pipeline_values(run), run.secrets
    shown = {
        "parameters": run.parameters,
        "globalParameters": mask(values["globalParameters"], known=secrets, data=True),
    }
    for section, texts in shown.items():
        values[section] = {
            name: UNSET if MASK in str(texts.get(name)) else value
            for name, value in values[section].items()
        }
    try:
        text = to_text(evaluate(given, Scope(pipeline=values, trigger=trigger_values(run))))
    except ExpressionError as error:
        why = str(mask(str(error.sparing(secrets)), known=secrets, data=True))
        return None, _SECRET if "secret" in why.casefold() else why
    if UNSET in text or mask(text, known=secrets, data=True) != text:
        return None, _SECRET
    if not text.strip():
        return None, "It came out empty."
    if len(text) > LONGEST:
        return None, f"It came out over {LONGEST:,} characters long."
    return text, ""
