"""Our own prediction of a replay, from SimGrid's documentation of its model. See docs/model.md.

tasks       resources, and the computations, sleeps and messages that use them
programs    each rank's actions, as the tasks that they post and await
sharing     max-min fair rates
simulation  the clock: when each task and each action ends
comparison  the first action that a replay ends at another time

For `time-possible`, which needs no sharing:

collectives whose data must reach whom, whatever the algorithm
chain       the earliest that each rank can end
bounds      the times that no replay can beat
"""
