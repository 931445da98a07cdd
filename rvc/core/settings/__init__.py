"""Settings, declared once: forms, flags and job files take default, range and help from here."""
