"""Results for people to read: in a terminal, as a web page, and as Markdown."""
