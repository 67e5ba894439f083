"""Price lists, and the cost of the tokens that runs used."""
