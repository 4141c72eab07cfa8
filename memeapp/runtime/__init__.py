"""Where networks run: devices, sessions, precision and threads."""
