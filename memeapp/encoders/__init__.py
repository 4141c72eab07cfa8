"""The two encoders, which turn a picture and a caption into vectors."""
