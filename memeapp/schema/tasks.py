"""The questions that memeapp answers about a meme, and how labels for them are written."""

SENTIMENTS = ("negative", "neutral", "positive")
FEELINGS = ("happiness", "love", "anger", "sorrow", "fear", "hate", "surprise")
CLASSES = {"sentiment": SENTIMENTS, "feeling": FEELINGS}
GRADED = ("humour", "sarcasm", "offence")  # with a level from 0 to 3
EMOTIONS = (*GRADED, "motivation")
MISOGYNY_TYPES = ("shaming", "stereotype", "objectification", "violence")
TASKS = (*CLASSES, *EMOTIONS, "misogyny", *MISOGYNY_TYPES)
