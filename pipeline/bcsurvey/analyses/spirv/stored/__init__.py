"""What a stored run says of a type. This loads no kernel."""
