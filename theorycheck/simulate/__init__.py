"""Random models, samples from them, and scores of an estimate against the truth."""
