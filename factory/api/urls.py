from factory.api import factories, global_parameters
from factory.api.base.calls import PROVIDER
from factory.api.base.routes import FACTORIES, FACTORY, SUBSCRIPTION, route
from factory.api.definitions import Collection
from factory.definitions import kinds

urlpatterns = [
    route(f"{SUBSCRIPTION}/providers/{PROVIDER}", GET=factories.list_all),
    route(FACTORIES, GET=factories.list_all),
    route(
        FACTORY,
        GET=factories.get,
        PUT=factories.put,
        PATCH=factories.patch,
        DELETE=factories.delete,
    ),
    route(f"{FACTORY}/globalParameters", GET=global_parameters.list_all),
    route(
        f"{FACTORY}/globalParameters/{{name}}",
        GET=global_parameters.get,
        PUT=global_parameters.put,
        DELETE=global_parameters.delete,
    ),
    *Collection(kinds.PIPELINE, "pipelines").routes(),
    *Collection(kinds.DATASET, "datasets").routes(),
    *Collection(kinds.LINKED_SERVICE, "linkedservices").routes(),
    # These are only kept, so that a script that deploys a whole factory gets through.
    *Collection("credential", "credentials").routes(),
    *Collection("dataflow", "dataflows").routes(),
    *Collection("integrationRuntime", "integrationRuntimes").routes(),
]
