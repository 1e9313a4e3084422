"""The process behind the pytest plugin. It ends when the tests close its socket."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

import django

from runs.cluster.processes import end_with


def _end_with(tests: int) -> None:
    """If pytest is killed while this is busy, the closed socket would not be seen."""
    end_with(tests)
    time.sleep(5)
    os._exit(1)


def main(connection: Connection) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "factory.settings"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its folders are removed
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    django.setup()
    from factory.errors import Refused
    from runs.simulation import throwaway
    from runs.simulation.stand_ins import Abandoned
    from triggers.simulation.bench import Bench

    def ask(number: int, given: object) -> object:
        connection.send(("ask", number, given))
        return connection.recv()

    with suppress(EOFError, ConnectionError, KeyboardInterrupt), throwaway.home() as folder:
        bench = Bench(folder, ask)
        while True:
            method, arguments = connection.recv()
            try:
                reply = ("done", getattr(bench, method)(*arguments))
            except Refused as refusal:
                reply = ("refused", refusal.message)
            except Abandoned:
                reply = ("refused", "A mock has failed.")
            except Exception:
                reply = ("refused", traceback.format_exc())
            connection.send(reply)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
