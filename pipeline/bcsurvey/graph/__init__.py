"""Components, walks and cycles of directed graphs. Nothing here knows of LLVM."""
