"""Type-based alias analysis metadata: its use, validity, link conflicts and migration."""
