"""An OTF2 archive, as Score-P writes one, to neutral events.

archive.py      reads it, and alone calls the makers' library
definitions.py  its ranks, hosts, communicators and MPI functions
collectives.py  a first pass, which brings together the ranks' parts in each collective
shares.py       from their totals to the replayer's action
rank.py         the second pass, over one rank's calls
timeline.py     what its time counts as
functions.py    what the name of an MPI function tells
translation.py  all of that in order, which __main__.py does in a process of its own
"""

OUTCOME_FILE = "outcome.pickle"  # what that process leaves beside the events
