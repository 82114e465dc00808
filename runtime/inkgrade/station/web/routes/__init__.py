"""One module for each screen. Each has a `router`, which names the role that it needs."""
