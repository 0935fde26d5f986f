"""One check for each kind of result, which ties its claims to its witnesses or works them out again."""
