"""Takes a change or a set-up apart, and builds a variant without some of its parts."""
