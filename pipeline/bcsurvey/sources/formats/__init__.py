"""One file per container format: how it is recognised, and where its contents lie."""
