"""Our own prediction of a replay, from SimGrid's documentation of its model. See docs/model.md.

tasks       resources, and the computations, sleeps and messages that use them
programs    each rank's actions, as the tasks that they post and await
sharing     max-min fair rates
simulation  the clock: when each task and each action ends
comparison  the first action that a replay ends at another time
"""
