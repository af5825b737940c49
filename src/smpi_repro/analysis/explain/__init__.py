"""Why a run takes as long as it does, worked out from its activity log."""
