from django.dispatch import Signal

# Sent once for each finished run, with `runs` (a list) and `now`, inside a transaction of the loop.
runs_finished = Signal()
