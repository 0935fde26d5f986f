"""Changes to a study that would identify an effect."""
