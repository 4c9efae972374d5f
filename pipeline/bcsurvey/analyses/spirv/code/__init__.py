"""What blocks a module apart from its types. `visit` leads to the rest."""
