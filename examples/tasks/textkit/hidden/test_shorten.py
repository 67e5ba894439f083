import unittest

from textkit import shorten


class Test(unittest.TestCase):
    def test_usual(self):
        self.assertEqual(shorten("abcdefghij", 8), "abcde...")

    def test_edge(self):
        self.assertEqual(shorten("abcdefgh", 8), "abcdefgh")
