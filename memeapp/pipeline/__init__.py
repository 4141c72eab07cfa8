"""The one pass over a meme, which the library, the app, the command line and the trainers run."""
