"""From sources to one set of tables: reading in shards, caching, and merging."""
