"""What is identified when the graph is unknown: the paper's classes, twins and exceptions."""
