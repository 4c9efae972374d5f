"""What each migration costs."""
