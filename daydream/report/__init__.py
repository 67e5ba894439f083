"""Reports: sections as data first, rendered last."""
