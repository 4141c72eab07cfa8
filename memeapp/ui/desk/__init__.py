"""The review desk: the Collection tab, and the form that corrects a meme's labels."""
