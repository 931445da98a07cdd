"""Making, changing, importing and exporting voices."""
