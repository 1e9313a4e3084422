"""Short ways to define things in tests. They skip the catalog's checks."""

from factory.models import Definition, Version, key_of

ENVELOPE = {"policy", "state", "onInactiveMarkAs", "linkedServiceName", "inputs", "outputs"}


def define(factory, kind, name, /, **properties):
    version = Version.objects.create(
        factory=factory, document={"name": name, "properties": properties}
    )
    return Definition.objects.update_or_create(
        factory=factory, kind=kind, key=key_of(name), defaults={"name": name, "version": version}
    )[0]


def pipeline(factory, *activities, name="main", **properties):
    return define(factory, "pipeline", name, activities=list(activities), **properties)


def activity(name, type, /, after=(), **settings):
    """`after` is a name, a list of names, or a map of names to one condition or several."""
    if not isinstance(after, dict):
        after = dict.fromkeys([after] if isinstance(after, str) else after, "Succeeded")
    return {
        "name": name,
        "type": type,
        "dependsOn": [
            {"activity": up, "dependencyConditions": [when] if isinstance(when, str) else when}
            for up, when in after.items()
        ],
        "typeProperties": {key: value for key, value in settings.items() if key not in ENVELOPE},
        **{key: value for key, value in settings.items() if key in ENVELOPE},
    }


def wait(name, seconds=0, **settings):
    return activity(name, "Wait", waitTimeInSeconds=seconds, **settings)


def fail(name, message="planned", **settings):
    return activity(name, "Fail", message=message, errorCode="1", **settings)


def reference(kind, name, **parameters):
    """For example `reference("Dataset", "orders", day="1")`."""
    arguments = {"parameters": parameters} if parameters else {}
    return {"type": f"{kind}Reference", "referenceName": name, **arguments}


def until_with_a_failed_pass():
    """The second of three fails. Its pipeline needs the array variable `pages`."""
    count = "length(variables('pages'))"
    body = [
        activity("Next", "AppendVariable", variableName="pages", value="x"),
        wait("Page", f"@if(equals({count}, 2), -1, 0)", after="Next"),
    ]
    return activity("Loop", "Until", expression=f"@equals({count}, 3)", activities=body)


def azure_sql(database="sales", server="shop.database.windows.net", **more):
    text = f"Data Source={server};Initial Catalog={database}"
    return {"type": "AzureSqlDatabase", "typeProperties": {"connectionString": text}, **more}


def script(name, sql, service="db", after=(), **parameters):
    named = reference("LinkedService", service, **parameters)
    blocks = [{"type": "Query", "text": sql}]
    return activity(name, "Script", after, linkedServiceName=named, scripts=blocks)
