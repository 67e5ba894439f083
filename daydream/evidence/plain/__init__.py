"""Plain tables: files as people, spreadsheets and home-made programs save them."""
