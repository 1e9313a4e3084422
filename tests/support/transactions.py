import threading
from contextlib import closing, contextmanager

from django.db import connection, transaction


@contextmanager
def open_transaction(work):
    """Another connection does `work`, and commits it when the block ends."""
    begun, done = threading.Event(), threading.Event()

    def hold():
        with closing(connection), transaction.atomic():
            work()
            begun.set()
            done.wait()

    thread = threading.Thread(target=hold)
    thread.start()
    try:
        assert begun.wait(30)
        yield
    finally:
        done.set()
        thread.join()
