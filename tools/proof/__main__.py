"""Show that our fixes to SimGrid work: `python -m tools.proof FOLDER [PART…]`.

FOLDER keeps the source and the objects, so a second run compiles only what changed.
"""

import pkgutil
import sys
from pathlib import Path

# Each takes the folder, prints its figures, and gives what it found wrong.
USUAL_PARTS = {
    "format": "series:formatted",
    "new-tests": "series:new_tests",
    "all-tests": "series:all_tests",
    "catalogue": "fixed:catalogue",
    "hunt": "fixed:hunt",
}
PARTS = USUAL_PARTS | {
    "platforms": "platforms:example_platforms",
    "tesh": "filing:tesh_files",
    "bisect": "filing:git_bisect",
    "alone": "alone:each_fix",
}

folder, chosen = Path(sys.argv[1]).absolute(), sys.argv[2:] or list(USUAL_PARTS)
if not set(chosen) <= PARTS.keys():
    sys.exit(f"choose among {', '.join(PARTS)}")
folder.mkdir(parents=True, exist_ok=True)
faults = 0
for name in chosen:
    print(f"\n== {name}", flush=True)
    for fault in pkgutil.resolve_name(f"tools.proof.{PARTS[name]}")(folder):
        print(f"WRONG: {fault}", flush=True)
        faults += 1
sys.exit(f"\n{faults} wrong" if faults else 0)
