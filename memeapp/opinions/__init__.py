"""A second opinion from a large model, for the memes that need one."""
