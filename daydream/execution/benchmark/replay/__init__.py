"""``daydream replay``: two reviewers on the same cases, with no trial made twice."""
