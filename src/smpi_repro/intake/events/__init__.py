"""What the ranks of a run did, wherever we learnt of it, and the one way to make traces of that.

Our recorder writes these files under SMPI and under a real library, and writer.py does for any
other source. conversion.py reads them. Rank N has:

N.events          its events, one a line
N.summary         written last, so that only a whole rank has one; see summary.py
N.communicators   `ID WORLD_RANK...`, for those that a collective names; one member tells
N.one-sided       if it had a window; see one_sided.py

An event is a replay action, from `N init` to `N finalize`, with world ranks for its peers. Beyond
those there is what only a later call or another rank can settle:

TAG@ID                              in place of a tag: that tag on that communicator
N irecv ? ? COUNT TYPE              a receive whose source and tag its `wait` gives
N irecv ? ? ? ?                     one whose size it gives too
N wait SRC DST TAG [COUNT TYPE] # L for the request of line L, counted from 0
N cancelled # L
N threads LEAST ALL ELAPSED         a computation by several; see threads.py
N collective ID ACTION              on that communicator, by whose ranks its root and counts go
N icollective SERIAL ID ACTION      the same, started
N icollective-wait SERIAL

A communicator's ID is alike on all its members, and 0 is the world.
"""
