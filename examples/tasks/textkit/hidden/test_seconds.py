import unittest

from textkit import seconds


class Test(unittest.TestCase):
    def test_usual(self):
        self.assertEqual(seconds("2h"), 7200)

    def test_edge(self):
        self.assertEqual(seconds("1h30m5s"), 5405)
