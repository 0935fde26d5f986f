"""The search for rivals: weights on the assumed graph whose columns have the true directions."""
