"""Formatting of counts, durations and user-supplied text for labels."""

from html import escape


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"


def escape_tooltip(text: str) -> str:
    """Return markup that displays `text` literally: Qt has no plain-text tooltips."""
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>" if text else ""


def escape_menu_text(text: str) -> str:
    """Double each ampersand, which would otherwise define a mnemonic."""
    return text.replace("&", "&&")
