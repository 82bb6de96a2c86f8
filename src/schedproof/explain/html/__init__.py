"""Stories and verdicts as one self-contained page, and a story as a picture."""

from schedproof.explain.html.page import replay_page, verify_page
from schedproof.explain.html.picture import picture

__all__ = ["picture", "replay_page", "verify_page"]
