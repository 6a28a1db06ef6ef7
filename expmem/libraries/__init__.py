"""Creates, binds and trusts libraries, and moves records between them."""
