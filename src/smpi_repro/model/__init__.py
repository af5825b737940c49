"""Our own account of timing, from SimGrid's documentation of its models. See docs/invariants.md.

tasks       resources, and the computations, pauses and messages that use them
rules       a network model's factors, which turn a message into a task
sharing     max-min fair rates
simulation  the clock: when each task ends, given when it starts
comparison  the first task that a replay ends at another time
prediction  a whole run in the reference model alone

For `time-possible`, which needs no sharing and no replay:

collectives whose data must reach whom, whatever the algorithm
bounds      the times that no replay can beat
"""
