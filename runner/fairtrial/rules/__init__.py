"""Answers rules and expectations from what an agent did."""
