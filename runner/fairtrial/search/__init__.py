"""Pure searches for the parts of a change, or of a set-up, that move a result."""
