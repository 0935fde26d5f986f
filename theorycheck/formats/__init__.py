"""The model language, and other files that come in or go out."""
