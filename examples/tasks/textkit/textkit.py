"""Small text helpers, each with a planted defect."""


def slug(title):
    return title.lower().replace(" ", "-")


def shorten(text, width):
    return text[:width] + "..."


def seconds(duration):
    return int(duration[:-1]) * 60
