"""The columns in which a member's quantity is given. Quick to import."""

STATES = ("cs1", "cs2", "cs3", "cs4")
SHARES = (*STATES, "unresolved", "not_surveyed")  # these add up to `quantity`
RANGES = tuple(f"{state}_{bound}" for state in STATES[:3] for bound in ("min", "max"))
