"""What every layer shares: errors, limits, files, and the form of assumptions, verdicts and results."""
