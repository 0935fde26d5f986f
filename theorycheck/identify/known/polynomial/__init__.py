"""A known graph under any assumptions, as systems of polynomial equations."""
