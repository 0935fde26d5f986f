"""Graphs in and out: the model language and other tools' files, one file a format."""
