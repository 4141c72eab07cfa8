"""Speed and memory, as ratios to other tools from one run."""
