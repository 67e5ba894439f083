"""The offline judge of pairs: a small logistic model over names, wording and competition."""
