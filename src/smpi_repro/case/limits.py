"""Sizes past which input is refused at once. docs/inputs.md states them."""

LINE_LENGTH = 1_000_000  # an alltoallv of 65,536 ranks fits
RANKS = 65_536
HOSTS = 1_000_000  # with clusters expanded
ZONE_DEPTH = 100  # SimGrid's parser corrupts its memory on a thousand
ACTIONS = 50_000_000
FILE_SIZE = 2 << 30
PROBLEMS_OF_A_KIND = 20
