"""`daydream benchmark`: import pull requests, freeze them, and run reviewers on them."""
