"""Sends runs to Opik."""
