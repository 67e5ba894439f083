"""A report as one offline HTML page."""
