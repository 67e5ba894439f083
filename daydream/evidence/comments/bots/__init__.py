"""The review bots whose layouts are known. To add one, write its ``Bot`` and list it here."""

import re

from daydream.evidence.comments.bots import (
    coderabbit,
    copilot,
    greptile,
    inline_only,
    pr_agent,
    qodo,
    sourcery,
)
from daydream.evidence.comments.records import Bot

BOTS = (coderabbit.BOT, copilot.BOT, greptile.BOT, qodo.BOT, pr_agent.BOT, sourcery.BOT, *inline_only.BOTS)
_BY_LOGIN = {login: bot for bot in BOTS for login in bot.logins}


def bot_key(login: str) -> str:
    """The same text for every spelling of one account. Only some of GitHub's replies add ``[bot]``."""
    key = login.strip().lower().removeprefix("@").removeprefix("app/").removesuffix("[bot]")
    return copilot.LOGIN if key in copilot.BOT.logins else key


def reviewer_name(login: str) -> str:
    """The login, or for Copilot, which posts one review under two logins, that of its reviews."""
    return f"{copilot.LOGIN}[bot]" if bot_key(login) == copilot.LOGIN else login


def bot_of(login: str | None, body: str | None) -> Bot | None:
    """The bot that wrote a comment: known by its login, or under another account by its signature."""
    signed = (bot for bot in BOTS if bot.signature and re.search(bot.signature, body or ""))
    return _BY_LOGIN.get(bot_key(login or "")) or next(signed, None)
