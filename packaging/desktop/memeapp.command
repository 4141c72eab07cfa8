#!/bin/sh
# Double-click this on macOS. On Linux, memeapp.desktop runs it in a terminal.
cd "$(dirname "$0")/../.." || exit 1
python3 launcher.py "$@" || { echo "Press Enter to close."; read -r _; }
