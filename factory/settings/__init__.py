"""Settings, a module per subject. Operators change them through HEADRACE_* variables."""

from factory.settings.connectors import *
from factory.settings.engine import *
from factory.settings.home import *
from factory.settings.outbound import *
from factory.settings.secret_limits import *
from factory.settings.security import *
from factory.settings.site import *
from factory.settings.sso import *
