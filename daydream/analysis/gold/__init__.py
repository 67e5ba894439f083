"""How many of the known defects did a reviewer find?"""
