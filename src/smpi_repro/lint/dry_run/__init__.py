"""A replay without a clock: it walks the graph, in each order that timing allows.

algorithms  the messages of a collective
outcome     what one dry run found
run         one dry run
receivers   whether a rank has ended when it is sent a message
repeats     a short cut for traces that repeat themselves
orders      as many dry runs as it takes
"""
