"""One file per subcommand, each with a `command` that imports what it needs when it runs."""
