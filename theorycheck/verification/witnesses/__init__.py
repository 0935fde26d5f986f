"""One check for each kind of witness."""
