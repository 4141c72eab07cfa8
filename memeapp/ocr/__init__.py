"""Reading a caption: finding lines, recognising them, and putting them in order."""
