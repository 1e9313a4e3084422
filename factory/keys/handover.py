"""How a new key becomes the one that values are written under, without locking anyone out.

A process whose first key is new to the database proposes it. One that lacks the key strikes the
proposal out, and servers look each second. A proposal that has stood for a while is adopted.
Whoever was silent, and lacks the key, is then refused by `keyring.verify`.
"""

import os
import socket
from datetime import timedelta

from django.utils import timezone

from factory import encryption
from factory.keys.models import Keyring

NOTICE = timedelta(seconds=5)


def step(ring: Keyring) -> None:
    # Not the keys that the process remembers: it would not have them after a restart.
    given = [key.mark for key in encryption.keys.read_again()]
    first, now = given[0] if given else ring.current, timezone.now()
    if ring.proposed and ring.proposed not in given:
        objector = f"process {os.getpid()} on {socket.gethostname()}"
        ring.change(proposed="", proposed_at=None, objector=objector)
    elif first in ring.needed or first in ring.retired:
        return
    elif ring.proposed_at is None:
        ring.change(proposed=first, proposed_at=now)
    elif abs(now - ring.proposed_at) < NOTICE:
        return
    elif ring.proposed == first:
        older = [ring.current, *ring.older]
        ring.change(current=first, older=older, proposed="", proposed_at=None, objector="")
    elif abs(now - ring.proposed_at) > 2 * NOTICE:  # whoever proposed it has gone
        ring.change(proposed=first, proposed_at=now)
