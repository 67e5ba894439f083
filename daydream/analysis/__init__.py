"""Calculations over the tables: frames in, frames out, no input or output."""
