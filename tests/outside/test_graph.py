from pydantic import ValidationError

from factory.definitions import documents, kinds
from factory.definitions.pipelines import Pipeline
from factory.ui.graph import lay_out
from tests.factory.views.test_graph import check
from tests.outside.material import material


def test_real_pipelines_are_laid_out():
    count = 0
    for path in material("factories").rglob(f"{kinds.PIPELINE}/*.json"):
        try:
            pipeline = Pipeline.model_validate(documents.parse(path.read_bytes())["properties"])
        except (documents.Unreadable, KeyError, ValidationError):
            continue
        check(lay_out(pipeline.activities))
        count += 1
    assert count > 100
