"""What the page asks of the server, a module for each view or job."""
