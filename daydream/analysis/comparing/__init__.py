"""Is one side better than the other?"""
