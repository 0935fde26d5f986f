"""What the covariances of the seen variables identify, with the graph known."""
