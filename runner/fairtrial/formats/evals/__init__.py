"""The evals that skill authors keep: skill-creator's, trigger sets and `claude plugin eval`'s."""
