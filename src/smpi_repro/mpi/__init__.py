"""Replay actions, and how their messages and requests match.

actions     a line of a trace, and the names of its arguments
datatypes   the datatype of an action that names none
calls       an action's work and sizes, as numbers
channels    the source, destination and tag that it names
requests    which action completes which `isend` or `irecv`
inbox       which receive takes which send
matching    the same for whole traces, read without running them
demand      what the ranks ask of the platform
waiting     what a blocked rank waits for
"""
