"""What activities may call and start."""

from factory.settings.variables import env

# Where the web server listens. `serve` and `web` set it from --host for their cluster too.
HOST: str = env.str("HEADRACE_HOST", default="127.0.0.1")

# What a sandbox may call: `host`, `host:port` or a network such as `10.1.0.0/24`.
SANDBOX_HOSTS: list[str] = env.list("HEADRACE_SANDBOX_HOSTS", default=[])

# A Custom activity runs any command as Headrace's own user, so editors become operators.
CUSTOM_COMMANDS: bool = env.bool("HEADRACE_CUSTOM_COMMANDS", default=False)
# Variables that those commands inherit, besides the path, the locale and the time zone.
CUSTOM_VARIABLES: list[str] = env.list("HEADRACE_CUSTOM_VARIABLES", default=[])
