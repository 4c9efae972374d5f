"""What `explain` says of each kind of subject. Each `blocks` gives nothing for another kind."""
