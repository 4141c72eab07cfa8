"""The One meme screen. The browser holds one state value, and the page is a function of it."""
