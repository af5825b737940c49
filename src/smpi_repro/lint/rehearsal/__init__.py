"""A replay without a clock: it follows SimGrid's rules, and tries the orders that timing allows.

rules       what a release and a case's options decide
steps       an action as the messages that it sends and receives
algorithms  the same for collectives
script      the steps of all the ranks
outcome     what one rehearsal found
rank        one rank's course, and its requests
stage       one rehearsal
receivers   whether a rank has ended when it is sent a message
repeats     a short cut for traces that repeat themselves
orders      as many rehearsals as it takes
"""
