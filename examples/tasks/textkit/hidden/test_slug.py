import unittest

from textkit import slug


class Test(unittest.TestCase):
    def test_usual(self):
        self.assertEqual(slug("Hello, World"), "hello-world")

    def test_edge(self):
        self.assertEqual(slug("  Done!  "), "done")
