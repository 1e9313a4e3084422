from factory.api.base.routes import FACTORY, route
from runs.api import activity_runs, pipeline_runs

RUN = FACTORY + "/pipelineruns/{run_id}"

urlpatterns = [
    route(f"{FACTORY}/pipelines/{{name}}/createRun", POST=pipeline_runs.create),
    route(f"{FACTORY}/queryPipelineRuns", POST=pipeline_runs.query),
    route(RUN, GET=pipeline_runs.get),
    route(f"{RUN}/cancel", POST=pipeline_runs.cancel),
    route(f"{RUN}/queryActivityruns", POST=activity_runs.query),
]
