"""The one exception that users are meant to see."""


class MindGCNError(Exception):
    """Something the user can put right. The message is one line: the file or setting, the cause, the way out."""
