"""Type-based alias analysis metadata: its use, validity and migration."""
