"""Logins to clouds, and short-lived tokens. They stay with the runner and its gateway."""
