"""The HTML report: its page, and the style and figures that all tasks share."""
