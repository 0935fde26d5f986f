"""The floating-point mechanisms that recovery and estimation share."""
