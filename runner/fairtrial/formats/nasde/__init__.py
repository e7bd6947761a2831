"""NASDE's projects and results, and what it adds to a Harbor task."""
