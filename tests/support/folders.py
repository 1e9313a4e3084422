"""A factory as a Git-integration folder."""

import json


def repository(folder, files=None, settings=None, **kinds):
    """For example `repository(path, {"sql/t.sql": "..."}, pipeline={"main": properties})`."""
    texts = {
        f"{kind}/{name}.json": json.dumps({"name": name, "properties": properties})
        for kind, definitions in kinds.items()
        for name, properties in definitions.items()
    }
    texts |= {"headrace.json": json.dumps(settings)} if settings else {}
    for path, text in (texts | (files or {})).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
