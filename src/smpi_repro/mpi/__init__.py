"""The one graph of the ranks' programs, for all that is asked before a replay.

actions     a line of a trace, and the names of its arguments
rules       what a release and a case's options decide
messages    the two ends of a message, and which receive takes which send
steps       an action as typed values
datatypes   their sizes, and the datatype of an action that names none
requests    which action finds which `isend` or `irecv`
graph       each rank's steps, joined by their requests, messages and collectives
demand      what the ranks ask of the platform
"""
