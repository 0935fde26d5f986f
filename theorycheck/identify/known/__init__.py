"""What is identified when the graph is known: any linear graph, with its rivals and formulas."""
