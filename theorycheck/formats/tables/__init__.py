"""Tables of data and matrices, from the files that people save."""
