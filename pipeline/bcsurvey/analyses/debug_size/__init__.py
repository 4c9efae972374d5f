"""Where the bytes of a module go, and which of them are repeated."""
