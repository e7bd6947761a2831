"""What a model receives from a CLI, and whether a change is part of it."""
