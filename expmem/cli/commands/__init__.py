"""Each module here adds its commands through `register(app)`, and imports what they need only when they run."""
