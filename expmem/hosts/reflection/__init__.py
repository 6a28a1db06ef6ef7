"""Has the user's own host answer reflection's requests, headless and in the background."""
