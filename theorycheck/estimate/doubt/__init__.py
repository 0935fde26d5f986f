"""How far to trust a fit: signs in the table, rival graphs, and what the user knows."""
