"""How many spoiled changes the gates flag, and how many honest ones."""
