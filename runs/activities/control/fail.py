from runs.engine.activity_types import ActivityError, Output, control
from runs.engine.control_context import ControlContext


@control("Fail")
def fail(context: ControlContext) -> Output:
    properties, name = context.properties(), context.activity.name
    message, code = properties.get("message"), properties.get("errorCode")
    has_code = isinstance(code, str) and code.strip()
    if "message" not in properties:
        message = "Fail message was not provided"
    elif message is not None and not isinstance(message, str) and has_code:
        message = f"{name} fail message parameter could not be interpreted as a string"
    elif not isinstance(message, str) or not message.strip():
        message = f"Failed to interpret {name} fail message or error code"
    raise ActivityError(message, str(code) if has_code else "ErrorCodeNotString")
