"""A report as its reader sees it."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.words.append(data)

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)

    def hints(self):
        return [attributes["data-hint"] for _, attributes in self.tags if "data-hint" in attributes]

    def cells(self, row):
        """The style and hint of each cell in the grid rows of that name."""
        found, name = [], None
        for tag, attributes in self.tags:
            name = attributes.get("data-name", name)
            if tag == "i" and name == row and "--at" in attributes.get("style", ""):
                found.append((attributes["class"], attributes["data-hint"]))
        return found
