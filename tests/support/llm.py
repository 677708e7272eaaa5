class Scripted:
    """An LLM that gives these replies in turn."""

    def __init__(self, *replies):
        self.replies, self.questions = list(replies), []

    def describe(self):
        return {"name": "scripted"}

    def ask(self, chat, most_tokens):
        self.questions.append(chat[-1]["content"])
        return self.replies.pop(0)
