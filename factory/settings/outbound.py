"""What activities may call and start."""

from factory.settings.home import env

# Where the web server listens. `serve` and `web` set it from --host for their cluster too.
HOST: str = env.str("HEADRACE_HOST", default="127.0.0.1")
