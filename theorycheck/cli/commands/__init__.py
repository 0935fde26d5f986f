"""One module for each subcommand, each with `register(commands)`."""
